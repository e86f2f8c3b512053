"""R, reached through rpy2 in a process of its own."""
