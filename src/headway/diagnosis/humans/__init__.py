"""How well do people do? Consensus labels and a floor from annotations."""
