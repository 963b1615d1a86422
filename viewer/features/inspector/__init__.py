"""All about the selected node, or the model."""
