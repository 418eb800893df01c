"""What is counted on every row, where the checks see only a sample."""
