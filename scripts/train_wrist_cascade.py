"""Make the shipped wrist cascade from synthetic frames.

python scripts/train_wrist_cascade.py [--out src/venule/capture/wrist-cascade.json] [--keep FOLDER]
"""

import argparse
import tempfile
from pathlib import Path

import cv2
import numpy as np

from venule.capture.cascade import HAND_IN_WINDOW
from venule.capture.cascade_training import train_cascade
from venule.datasets.synthetic import Studio, SyntheticFrame
from venule.datasets.synthetic.sensor import expose

CAMERAS = 800  # the benchmark's seeds start above these
SIDE = 96  # of a positive


def wrist_of(frame: SyntheticFrame) -> np.ndarray:
    """A square about the wrist, with the arm along its rows."""
    x, y, size, angle = frame.place
    turn = cv2.getRotationMatrix2D((x, y), np.degrees(angle), SIDE * HAND_IN_WINDOW / size)
    turn[:, 2] += (SIDE - 1) / 2 - np.array([x, y])
    return cv2.warpAffine(cv2.blur(frame.image, (3, 3)), turn, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE)


def without_wrist(frame: SyntheticFrame, ground: np.ndarray) -> np.ndarray:
    """The hand, the sleeve and the room, with the wrist faded out: the cascade must not settle on those instead."""
    x, y, size, _ = frame.place
    rows, columns = np.indices(frame.image.shape, np.float32)
    kept = np.clip(np.hypot(columns - x, rows - y) / size * 4 - 2.6, 0, 1)
    return (kept * frame.image + (1 - kept) * ground).astype(np.uint8)


def write_examples(positives: Path, negatives: Path) -> None:
    for folder in (positives, negatives):
        folder.mkdir(parents=True)
    for seed in range(CAMERAS):
        studio, rng = Studio("wrist", seed, difficulty=seed % 8 / 10), np.random.default_rng(seed)
        [frame] = studio.frames(0, 1)
        room = expose(rng, studio.sensor, studio.sensor.ground, 1.0)
        cv2.imwrite(str(positives / f"{seed}.png"), wrist_of(frame))
        cv2.imwrite(str(negatives / f"{seed}.png"), room if seed % 4 else without_wrist(frame, room))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "src/venule/capture/wrist-cascade.json")
    parser.add_argument("--keep", type=Path, help="a folder for the examples; one that has them is used as it is")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        positives, negatives = ((options.keep or Path(scratch)) / name for name in ("positives", "negatives"))
        if not positives.exists():
            write_examples(positives, negatives)
        cascade = train_cascade(positives, negatives, progress=lambda *state: print(*state, flush=True))
    cascade.save(options.out)
    print(f"Wrote {options.out}; stumps in each stage: {[len(stage.stumps) for stage in cascade.stages]}")


if __name__ == "__main__":
    main()
