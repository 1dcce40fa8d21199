"""The thesis's families of recipes, and its genetic algorithm."""
