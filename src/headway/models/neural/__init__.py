"""Networks on PyTorch, and the one loop that trains them. `history.py` and `extra.py` need no torch."""
