"""The work behind each method of `Project`."""
