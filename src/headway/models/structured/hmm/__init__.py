"""Hidden Markov models: a tagger that counts, and two that find their own states."""
