"""Synthesis as a step of a recipe: which changes to make, altered copies of the training rows, and a check on them."""
