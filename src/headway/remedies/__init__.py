"""The knobs for each cause, and the search that turns them."""
