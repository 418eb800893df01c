"""Pretrained backbones on PyTorch. Nothing outside imports these until there is something to compute."""
