"""Whether rewrites keep the numbers: verdicts, tensors, bisection and reproducers."""
