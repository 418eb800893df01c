"""The local web page for tagging errors and fixing labels."""
