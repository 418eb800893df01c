"""What would more data buy?"""
