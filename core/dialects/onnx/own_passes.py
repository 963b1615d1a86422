"""The passes that come with ONNX."""

from passlens.core.dialects.onnx.adapters.ready_made import TOOLS
from passlens.core.dialects.onnx.passes.on_request.freeze_weights import freeze_weights
from passlens.core.dialects.onnx.passes.on_request.upgrade_opset import check_upgradable, upgrade_to
from passlens.core.dialects.onnx.passes.order import ORDER
from passlens.core.dialects.own_passes import OwnPasses

PASSES = OwnPasses(ORDER, freeze_weights, upgrade_to, check_upgradable, TOOLS)
