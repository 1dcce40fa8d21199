"""The open search, which invents a recipe's blocks."""
