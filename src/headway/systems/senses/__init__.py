"""Turning text, images and sounds into numbers."""
