"""A 512-bit code a finger, trained on synthetic images to ignore shift and roll, as a rival to the search's shortlist.

    python benchmarks/global_code.py DATA [--include GLOB ...] [--fingers 1200] [--steps 1000]

It reads the default code's coarse grid. Both methods rank each finger's first image among the data set's other fingers.
"""

import argparse

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from venule import Recognizer, Template
from venule.datasets import load_dataset
from venule.datasets.synthetic import Studio
from venule.evaluation.scoring import encode_usable
from venule.models.cells.layouts import LAYOUTS
from venule.models.cells.screen import CellScreen, effort
from venule.runtime.parallel import no_progress
from venule.sites import Site

LAYOUT = LAYOUTS[Site.FINGER]
ROWS, COLUMNS = np.floor_divide(LAYOUT.shape, LAYOUT.pool)
BITS, BATCH, PER_SENSOR = 512, 96, 10


def grids(codes: np.ndarray) -> torch.Tensor:
    cells = codes[:, : ROWS * COLUMNS].reshape(-1, 1, ROWS, COLUMNS)
    return torch.from_numpy((2 * np.unpackbits(cells, axis=1).astype(np.float32) - 1) * (cells > 0))


def rendered_pairs(recognizer: Recognizer, count: int) -> torch.Tensor:
    """[fingers, 2 sittings, 8, rows, columns]"""
    templates = []
    for finger in range(count):
        pair = list(recognizer.encode_many(Studio("finger", finger // PER_SENSOR).images(finger, 2)))
        if all(isinstance(template, Template) for template in pair):
            templates += pair
    return grids(recognizer.stack(templates)).unflatten(0, (-1, 2))


def train(pairs: torch.Tensor, steps: int) -> nn.Module:
    def layer(inputs: int, outputs: int, size: int, stride: tuple[int, int]) -> nn.Module:
        return nn.Sequential(nn.Conv2d(inputs, outputs, size, stride, size // 2), nn.BatchNorm2d(outputs), nn.ReLU())

    torch.manual_seed(0)
    network = nn.Sequential(
        layer(8, 64, 3, (2, 1)),
        layer(64, 128, 1, (1, 1)),
        nn.AvgPool2d((2, COLUMNS)),  # rolling moves everything across the finger, so no place across is kept
        nn.Flatten(),
        nn.Linear(128 * ROWS // 4, BITS),
        nn.BatchNorm1d(BITS, affine=False),
    ).to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 5e-3, total_steps=steps)
    for step in range(steps):
        # Two fingers' ends make a new finger, so that the network cannot learn the few by heart.
        cut = int(torch.randint(4, ROWS - 3, ()))
        near, far = (pairs[torch.randperm(len(pairs))[:BATCH]] for _ in range(2))
        batch = torch.cat([near[..., :cut, :], far[..., cut:, :]], dim=-2)
        batch = batch.roll((int(torch.randint(ROWS, ())), int(torch.randint(COLUMNS, ()))), (-2, -1))
        down, across = (int(torch.randint(-reach, reach + 1, ())) for reach in (1, 3))
        views = torch.cat([batch[:, 0], functional.pad(batch[:, 1], (across, -across, down, -down))])
        first, second = functional.normalize(torch.tanh((1 + 2 * step / steps) * network(views))).chunk(2)
        loss = functional.cross_entropy(12 * first @ second.T, torch.arange(len(first)))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    return network.eval()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("--include", nargs="+", default=[])
    parser.add_argument("--fingers", type=int, default=1200)
    parser.add_argument("--steps", type=int, default=1000)
    options, recognizer = parser.parse_args(), Recognizer("finger")
    network = train(rendered_pairs(recognizer, options.fingers), options.steps)

    usable = encode_usable(recognizer, load_dataset(options.data).select(options.include).samples, no_progress)
    codes = recognizer.stack([template for _, template in usable])
    _, firsts, people = np.unique([sample.identity for sample, _ in usable], return_index=True, return_inverse=True)
    probes = np.setdiff1d(np.arange(len(codes)), firsts)
    with torch.no_grad():
        bits = network(grids(codes)).sign().numpy()
    screen = CellScreen(recognizer.model.layout, len(codes))
    screen.extend(codes, 0)
    for size in (10_000, 100_000, 1_000_000):
        kept, effort_bits = effort(size)
        shortlist = np.array([screen.rough_similarities(codes[at][None], len(codes), effort_bits) for at in probes])
        for name, rough in (("global code", bits[probes] @ bits.T), ("shortlist", shortlist)):
            mates, others = rough[np.arange(len(probes)), firsts[people[probes]]], people[probes, None] != people
            ahead = np.mean(rough >= mates[:, None], axis=1, where=others)
            print(f"{name}: {np.mean(ahead <= kept / size):.2%} of mates are in the best {kept / size:.1%}")


if __name__ == "__main__":
    main()
