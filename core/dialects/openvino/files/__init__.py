"""OpenVINO's IR, an .xml with a .bin beside it, read and written without OpenVINO."""

from passlens.core.dialects.openvino.files.reader import read
from passlens.core.dialects.openvino.files.writer import write

__all__ = ["read", "write"]
