"""OpenVINO's IR, an .xml with a .bin beside it, read and written without OpenVINO."""

from passlens.core.formats.openvino.reader import read

__all__ = ["read"]
