"""One module for each question asked of predictions, and the verdict that ranks the answers."""
