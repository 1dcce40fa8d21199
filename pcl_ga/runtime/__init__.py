"""How work is run: options, workers, the memory budget and cached signatures."""
