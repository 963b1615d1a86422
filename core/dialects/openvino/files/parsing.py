"""From a file to the <net> element, and between elements and the `native` bytes of a graph."""

from __future__ import annotations

from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, tostring

from defusedxml import DefusedXmlException, ElementTree

from passlens.core import limits
from passlens.core.dialects.openvino.files.spelling import is_count
from passlens.core.errors import ModelError, one_line

_FIRST_VERSION_WITH_OPSETS = 10


def parse_net(path: Path) -> Element:
    try:
        net = _parse_within_limits(path)
    except DefusedXmlException as error:
        raise ModelError(f"{path} declares XML entities, which IR never does") from error
    except (ParseError, LookupError, ValueError) as error:
        raise ModelError(f"{path} is cut off or is not XML: {one_line(error)}") from error
    if net.tag != "net" or net.find("layers/layer") is None:
        raise ModelError(f"{path} is XML but not OpenVINO IR: it has no <net> with <layers>")
    version = net.get("version", "")
    if is_count(version) and int(version) < _FIRST_VERSION_WITH_OPSETS:
        raise ModelError(
            f"{path} is IR version {version}, and passlens reads {_FIRST_VERSION_WITH_OPSETS} "
            "and later; convert the original model again with `ovc`"
        )
    for element in net.iter():  # text between elements is no part of the model
        if len(element) and element.text and element.text.isspace():
            element.text = None
        element.tail = None
    return net


def _parse_within_limits(path: Path) -> Element:
    depth = layers = 0
    with path.open("rb") as stream:
        for event, element in ElementTree.iterparse(stream, ("start", "end")):
            if event == "end":
                depth -= 1
                continue
            depth, layers = depth + 1, layers + (element.tag == "layer")
            limits.require_within(path, depth, limits.MAX_NESTING, "levels of nested elements")
            limits.require_within(path, layers, limits.MAX_NODES, "nodes")
    root: Element = element  # the last to end
    return root


def freeze(element: Element) -> bytes:
    return tostring(element, encoding="unicode").encode()


def thaw(native: bytes) -> Element:
    return ElementTree.fromstring(native)
