"""Where are the errors? Readable rules for the rows on which a model does worst."""
