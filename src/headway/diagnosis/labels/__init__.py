"""Which labels are wrong, how many, and at what cost?"""
