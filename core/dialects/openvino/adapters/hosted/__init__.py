"""What runs beside OpenVINO, in the user's Python or ours. It imports nothing of passlens."""
