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
from venule.evaluation.metrics.rates import ErrorRates
from venule.models.classifiers import rbf_kernel
from venule.regions import find_region
from venule.sites import Site
from venule.training.embedding_task import embed
from venule.training.networks.semantic_selector import SemanticSelector
from venule.training.recipe import load_recipe
from venule.training.shallow import fit_svm

VARIANTS = [
    (4, "overlapping", "none", True),
    (4, "tiled", "none", True),
    (4, "none", "none", True),
    (3, "overlapping", "none", True),
    (2, "overlapping", "none", True),
    (1, "none", "none", True),
    (1, "none", "max", True),
    (1, "none", "mean", True),
    (4, "overlapping", "none", False),
    (4, "none", "none", False),
]


@torch.no_grad()
def main(data: str, *globs: str) -> None:
    recipe, network = load_recipe("semantic-selector"), SemanticSelector()
    network.stages.load_pretrained(None)
    gallery, _, probes = Split(CLOSED_SET, FIRST).apply(load_dataset(Path(data)).select(globs))
    samples, view = [*gallery, *probes], recipe.input.view(Site.PALM)
    pictures = np.array([view.of(find_region(sample.path, Site.PALM, cropped=True)) for sample in samples])
    compare_variants(embed(network.stages, pictures), np.array(numbered(sample.identity for sample in samples)))


@torch.no_grad()
def compare_variants(maps: torch.Tensor, labels: np.ndarray) -> None:
    """Each identity's first image comes before all the probes."""
    recipe, network, count = load_recipe("semantic-selector"), SemanticSelector(), labels.max() + 1
    mated = labels[count:, None] == labels[:count]
    print("| Maps | Selector | Pooling | Balanced | EER | Accuracy |\n|---|---|---|---|---|---|")
    for variant in VARIANTS:
        network.layers, network.selector, network.pooling, network.balanced = variant
        svm = fit_svm(network.fit(maps[:count], 0).numpy(), labels[:count], recipe.decision)
        vectors = torch.cat([network.head(network.combine(part)) for part in maps[count:].split(50)]).numpy()
        scores = rbf_kernel(vectors, svm["support"], svm["gamma"]) @ svm["weights"].T + svm["bias"]
        figures = ErrorRates.of(scores[mated], scores[~mated]).eer(), np.mean(scores.argmax(1) == labels[count:])
        print("|", " | ".join([*map(str, variant), *(f"{figure:.2%}" for figure in figures)]), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
