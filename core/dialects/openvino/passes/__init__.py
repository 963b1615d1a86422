"""OpenVINO IR's part in the built-in passes."""
