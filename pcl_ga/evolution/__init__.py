"""The genetic algorithm, and the families of recipes that it searches."""
