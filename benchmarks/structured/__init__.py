"""Structured prediction, beside CRFsuite and hmmlearn."""
