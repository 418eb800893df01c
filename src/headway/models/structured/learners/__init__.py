"""Ways to learn the weights of any structure."""
