"""Training the network that finds fingers, hands and wrists, on synthetic frames alone."""
