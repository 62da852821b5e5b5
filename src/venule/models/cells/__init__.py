"""Models whose code is a grid of bits: the codes, their matcher, and the shortlist of a search."""
