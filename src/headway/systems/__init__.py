"""Turning features into predictions."""
