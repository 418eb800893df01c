"""Tables that are read a piece at a time, here or on a cluster."""
