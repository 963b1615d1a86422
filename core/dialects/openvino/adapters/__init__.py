"""OpenVINO's Python passes, as passes of ours."""
