"""What a recipe can do to the rows before its model, and to the answers after it."""
