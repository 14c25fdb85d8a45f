"""Score functions. `function.py` says what one is, and `registry.py` lists them."""
