"""Compiled kernels, vector lanes, threads, processes and atomic files. Nothing here knows about veins."""
