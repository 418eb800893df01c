"""Does dev differ from train in a way that costs the model?"""
