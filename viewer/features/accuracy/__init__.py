"""Where a quantised or float16 model loses accuracy, and trying the cure."""
