"""The OpenVINO IR dialect."""
