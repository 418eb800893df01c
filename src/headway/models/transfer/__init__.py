"""Carrying what was learnt on one task or domain over to another."""
