"""Results as terminal text, HTML and charts."""
