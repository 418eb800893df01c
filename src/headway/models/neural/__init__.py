"""Networks on PyTorch, and the one loop that trains them.

`extra.py`, `plan.py`, `design.py`, `history.py`, `faults.py` and `layers.py` need no torch.
"""
