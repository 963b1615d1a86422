"""PyTorch: exported programs and FX graphs. Opening a file imports no torch."""
