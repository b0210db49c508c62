"""All that imports PyTorch. The rest of the package imports these only once the program has."""
