"""The models that a recipe can name. Each learns one target from a matrix, and keeps only plain arrays."""
