"""The traits of OpenVINO IR's ops."""

from passlens.core.dialects.traits import OpSet

OPS = OpSet()
