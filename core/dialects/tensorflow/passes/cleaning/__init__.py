"""Rules that remove what training, tracing and freezing leave in a graph."""
