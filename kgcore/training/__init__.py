"""One training loop, its losses and its recipes."""
