"""Timing a model, and a gallery that is filled with distractors."""
