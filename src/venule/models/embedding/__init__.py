"""Models that give one vector an image."""
