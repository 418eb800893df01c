"""One class for each kind of label."""
