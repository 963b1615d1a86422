"""PyTorch: exported programs and FX graphs. Only `worker/` imports torch, in a child process."""
