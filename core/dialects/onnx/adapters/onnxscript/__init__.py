"""onnxscript's rewrite rules, matched by onnxscript itself and applied as deltas."""
