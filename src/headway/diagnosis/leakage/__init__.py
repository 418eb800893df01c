"""Does the table flatter the model?"""
