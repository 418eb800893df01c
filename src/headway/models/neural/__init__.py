"""Networks on PyTorch, and the one loop that trains them.

Settings, examples, the record of training with its faults and cures, and `layers.py` need no torch.
"""
