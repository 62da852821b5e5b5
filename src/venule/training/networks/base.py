"""What the papers' networks have in common."""

from torch import nn

COLOURS = 3  # the papers read a grey image as three equal planes


class Embedder(nn.Module):
    """[batch, 1, height, width] -> [batch, features]"""

    features: int
