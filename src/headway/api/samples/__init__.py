"""Made-up raw files for the tutorials. Each module has `files()`, which returns their contents by name."""
