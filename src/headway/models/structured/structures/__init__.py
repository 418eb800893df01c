"""Kinds of output, each with its features, its cost and its search."""
