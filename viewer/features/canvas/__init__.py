"""The selected node and the camera."""
