"""OpenVINO's IR, an .xml with a .bin beside it, read and written without OpenVINO."""

from passlens.core.formats.openvino.reader import read
from passlens.core.formats.openvino.writer import write

__all__ = ["read", "write"]
