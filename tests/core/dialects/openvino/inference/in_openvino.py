"""Reads nodes as JSON and prints the shape that OpenVINO gives each, or its complaint.

It runs in an interpreter that has OpenVINO and no passlens.
"""

import json
import sys

import numpy as np
from openvino import opset13
from openvino.utils.node_factory import NodeFactory


def shape_of(op, version, inputs, attrs):
    nodes = [
        opset13.parameter(given["shape"], np.dtype(given["dtype"]))
        if "shape" in given
        else opset13.constant(np.array(given["values"], given["dtype"]))
        for given in inputs
    ]
    try:
        return list(NodeFactory(version).create(op, nodes, attrs).get_output_shape(0))
    except RuntimeError as error:
        return str(error)


if __name__ == "__main__":
    json.dump([shape_of(*node) for node in json.load(sys.stdin)], sys.stdout)
