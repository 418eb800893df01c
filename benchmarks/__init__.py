"""Measurements of Headway. Run each as `python -m benchmarks.NAME`."""
