"""From a recipe's [network] table to the network."""

from pathlib import Path

from venule.errors import InvalidArgument
from venule.training.networks.backbones import Backbone
from venule.training.networks.base import Embedder
from venule.training.networks.e_transformer import ETransformer
from venule.training.networks.msfbf import MsfbfNet
from venule.training.networks.semantic_selector import SemanticSelector
from venule.training.networks.zero_fveinnet import ZeroFVeinNet
from venule.training.recipe import NetworkSettings, SelectorSettings, TimmSettings

_FROM_SCRATCH = {"zero-fveinnet": ZeroFVeinNet, "e-transformer": ETransformer, "msfbf": MsfbfNet}


def build_network(settings: NetworkSettings, shape: tuple[int, int], weights: Path | None = None) -> Embedder:
    """`weights` is a folder to take pretrained weights from, instead of the model hub."""
    if weights and not (isinstance(settings, TimmSettings | SelectorSettings) and settings.pretrained):
        raise InvalidArgument("this recipe starts from random weights, so it takes no --weights")
    if isinstance(settings, TimmSettings):
        return Backbone(shape=shape, weights=weights, **settings.model_dump(exclude={"family"}))
    if isinstance(settings, SelectorSettings):
        network = SemanticSelector(**settings.model_dump(exclude={"family", "pretrained"}))
        if settings.pretrained:
            network.stages.load_pretrained(weights)
        return network
    return _FROM_SCRATCH[settings.family](**settings.model_dump(exclude={"family"}))
