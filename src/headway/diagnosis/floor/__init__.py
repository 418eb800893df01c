"""How good can a model be, and is this one held back by bias or by variance?"""
