"""A recipe's exported network against its unfused PyTorch form, at batch 1 on one core. Weights are random.

python benchmarks/export_speed.py [--paper] SITE RECIPE...
"""

import argparse
import os
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch

from venule.runtime.session import Session
from venule.sites import Site
from venule.training.eight_bits import embedder_to_int8
from venule.training.export import to_onnx
from venule.training.networks.catalogue import build_network
from venule.training.recipe import load_recipe

_SECONDS = 2


def median_milliseconds(runs: list[Callable[[], object]]) -> np.ndarray:
    """The runs take turns, so that a busy moment slows them all."""
    rounds, end = [], time.perf_counter() + _SECONDS
    while time.perf_counter() < end:
        rounds.append([])
        for run in runs:
            run()  # fills the caches
            start = time.perf_counter()
            run()
            rounds[-1].append(1e3 * (time.perf_counter() - start))
    return np.median(rounds, axis=0)


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--paper", action="store_true")
    parser.add_argument("site", type=Site)
    parser.add_argument("recipes", nargs="+")
    options = parser.parse_args()
    os.environ["VENULE_THREADS"] = "1"
    torch.set_num_threads(1)
    print("| Recipe | Input | PyTorch, ms | Exported, ms | Ratio | Eight bits, ms |\n|---|---|---|---|---|---|")
    for name in options.recipes:
        recipe = load_recipe(name, paper=options.paper)
        view = recipe.input.view(options.site)
        network = build_network(recipe.network, (view.height, view.width)).eval()
        image = torch.randn(1, 1, view.height, view.width)
        graph = to_onnx(network, image.shape[1:])
        sessions = map(Session, (graph, embedder_to_int8(graph, image[0].numpy())))
        runs = [partial(network, image), *(partial(s.run, image.numpy()) for s in sessions)]
        unfused, exported, small = median_milliseconds(runs)
        cells = f"{unfused:.2f} | {exported:.2f} | {unfused / exported:.1f} | {small:.2f}"
        print(f"| {name} | {view.height}x{view.width} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
