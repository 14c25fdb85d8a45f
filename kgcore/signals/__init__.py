"""The signals that rerank a base model. `signal.py` says what one is, and `registry.py` lists them."""
