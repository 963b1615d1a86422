"""The slider over the history, and the breakpoints."""
