"""Estimators that know nothing of the rest of Headway."""
