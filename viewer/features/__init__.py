"""What the page can do, a folder for each feature. `registry.py` lists them."""
