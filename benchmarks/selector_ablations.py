"""The semantic selector's ablations, from one pass of VGG-16 over ready regions.

python benchmarks/selector_ablations.py DATA [GLOB...]
"""

import sys
from pathlib import Path

import numpy as np
import torch

from venule.datasets import load_dataset
from venule.datasets.protocols import numbered
from venule.datasets.splits import CLOSED_SET, FIRST, Split
from venule.evaluation.rates import ErrorRates
from venule.models.classifiers import rbf_kernel
from venule.recognizer import region_of
from venule.sites import Site
from venule.training.networks.semantic_selector import SemanticSelector
from venule.training.recipe import load_recipe
from venule.training.shallow import fit_projection, fit_svm

VARIANTS = [
    (4, "overlapping", "none"),
    (4, "tiled", "none"),
    (4, "none", "none"),
    (3, "overlapping", "none"),
    (2, "overlapping", "none"),
    (1, "none", "none"),
    (1, "none", "max"),
    (1, "none", "mean"),
]


@torch.no_grad()
def main(data: str, *globs: str) -> None:
    recipe, network = load_recipe("semantic-selector"), SemanticSelector()
    network.load_pretrained(None)
    gallery, _, probes = Split(CLOSED_SET, FIRST).apply(load_dataset(Path(data)).select(globs))
    samples, count, view = [*gallery, *probes], len(gallery), recipe.input.view(Site.PALM)
    pictures = (torch.from_numpy(view.of(region_of(sample.path, Site.PALM, cropped=True))) for sample in samples)
    maps = [torch.cat(layer) for layer in zip(*(network.maps(each[None, None]) for each in pictures), strict=True)]
    labels = np.array(numbered(sample.identity for sample in samples))
    mated = labels[count:, None] == labels[:count]

    print("| Maps | Selector | Pooling | EER, balanced | EER, raw |\n|---|---|---|---|---|")
    for layers, network.selector, network.pooling in VARIANTS:
        eers = []
        for network.balanced in (True, False):
            features = network.combine(maps[-layers:])
            vectors = fit_projection(features[:count].numpy(), recipe.network.components, 0)(features).numpy()
            svm = fit_svm(vectors[:count], labels[:count], recipe.decision)
            scores = rbf_kernel(vectors[count:], svm["support"], svm["gamma"]) @ svm["weights"].T + svm["bias"]
            eers.append(f"{ErrorRates.of(scores[mated], scores[~mated]).eer():.2%}")
        print("|", " | ".join([str(layers), network.selector, network.pooling, *eers]), "|")


if __name__ == "__main__":
    main(*sys.argv[1:])
