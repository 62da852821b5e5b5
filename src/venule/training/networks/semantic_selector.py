"""A frozen VGG-16 whose deepest map chooses where its shallower ones are read (Pan et al., 2019)."""

from pathlib import Path

import safetensors
import torch
from torch import nn
from torch.nn import functional

from venule.errors import ModelError
from venule.training.networks.base import Embedder
from venule.training.networks.pretrained import find_weights

_STAGES = ((64, 64), (128, 128), (256, 256, 256), (512, 512, 512), (512, 512, 512))
_TAPS = (13, 20, 27)  # the ReLUs after conv3_2, conv4_2 and conv5_2


class SemanticSelector(Embedder):
    """pool5 and the `layers` - 1 taps nearest to it, laid end to end; `head` then reduces them.

    `selector` is "overlapping", "tiled" or "none". `pooling` "max" or "mean" leaves one value a channel.
    `balanced` goes past the paper: see `_balanced`.
    """

    def __init__(
        self, layers: int = 4, selector: str = "overlapping", pooling: str = "none", balanced: bool = False
    ) -> None:
        super().__init__()
        self.taps, self.selector, self.pooling = _TAPS[len(_TAPS) + 1 - layers :], selector, pooling
        self.balanced = balanced
        self.stages, inputs = nn.Sequential(), 1
        for widths in _STAGES:
            for width in widths:
                self.stages.extend([nn.Conv2d(inputs, width, 3, padding=1), nn.ReLU(inplace=True)])
                nn.init.kaiming_normal_(self.stages[-2].get_parameter("weight"))
                inputs = width
            self.stages.append(nn.MaxPool2d(2))
        self.head: nn.Module = nn.Identity()

    def load_pretrained(self, folder: Path | None) -> None:
        file = find_weights("timm/vgg16.tv_in1k", folder)
        try:
            with safetensors.safe_open(file, "pt") as tensors:
                weights = {name: tensors.get_tensor(f"features.{name}") for name in self.stages.state_dict()}
            weights["0.weight"] = weights["0.weight"].sum(1, keepdim=True)  # as if on three equal planes
            self.stages.load_state_dict(weights)
        except (safetensors.SafetensorError, RuntimeError):
            raise ModelError(f"{file} does not hold the weights of timm/vgg16.tv_in1k") from None

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.head(self.combine(self.maps(images)))

    def maps(self, features: torch.Tensor) -> list[torch.Tensor]:
        """Each tap, max-pooled to the size of pool5, and then pool5."""
        taps = []
        for index, layer in enumerate(self.stages):
            features = layer(features)
            if index in self.taps:
                taps.append(features)
        return [*(functional.max_pool2d(tap, 2 ** (len(taps) - place)) for place, tap in enumerate(taps)), features]

    def combine(self, maps: list[torch.Tensor]) -> torch.Tensor:
        *details, pool5 = maps
        if self.balanced:
            details, pool5 = _balanced(details, pool5)
        if self.selector != "none":
            chosen = local_maxima(pool5.sum(1, keepdim=True), overlapping=self.selector == "overlapping")
            details = [detail * chosen for detail in details]
        joined = torch.cat([*details, pool5], 1)
        if self.pooling == "none":
            return joined.flatten(1)
        return joined.amax((2, 3)) if self.pooling == "max" else joined.mean((2, 3))


def _balanced(details: list[torch.Tensor], pool5: torch.Tensor) -> tuple[list[torch.Tensor], torch.Tensor]:
    """Details less each channel's mean, and together as strong as pool5.

    Raw, they are ten times as strong and all positive, so the vector says little but which places were chosen, and
    most of those differ between two images of one hand.
    """

    def unit(maps: torch.Tensor) -> torch.Tensor:
        return functional.normalize(maps.flatten(1)).view_as(maps)

    return [unit(maps - maps.mean((2, 3), keepdim=True)) / len(details) ** 0.5 for maps in details], unit(pool5)


def local_maxima(activation: torch.Tensor, overlapping: bool) -> torch.Tensor:
    """1 at each place that is the highest of some 3x3 window, and 0 elsewhere. Windows slide by 1, or else by 3."""
    if overlapping:
        highest = functional.max_pool2d(activation, 3, stride=1)
        # The lowest maximum among the windows that hold a place; a place reaches it only by being that maximum.
        to_reach = -functional.max_pool2d(functional.pad(-highest, (2, 2, 2, 2), value=-torch.inf), 3, stride=1)
    else:
        highest = functional.interpolate(functional.max_pool2d(activation, 3, ceil_mode=True), scale_factor=3.0)
        to_reach = highest[:, :, : activation.shape[2], : activation.shape[3]]
    return (activation >= to_reach).to(activation.dtype)
