"""The ops that onnxruntime adds to ONNX, such as com.microsoft.Gelu."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import Any

_DOMAINS = ("com.microsoft", "com.microsoft.nchwc", "com.ms.internal.nhwc")


def schemas_beside(op: str) -> Mapping[str, Any]:
    """The newest schema of each op in this op's domain, if that is one of onnxruntime's."""
    domain = op.rpartition(".")[0]
    return _schemas(domain) if domain in _DOMAINS else {}


@cache
def _schemas(domain: str) -> dict[str, Any]:
    import onnxruntime
    from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema

    onnxruntime.disable_telemetry_events()
    found = sorted(get_all_operator_schema(), key=lambda each: each.since_version)
    return {f"{domain}.{each.name}": each for each in found if each.domain == domain}
