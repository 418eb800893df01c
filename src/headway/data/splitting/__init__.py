"""Dealing rows out to train, train-dev, dev and test."""
