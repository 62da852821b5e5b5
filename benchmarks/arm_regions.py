"""Error rates and speed of the wrist and dorsal finders on raw synthetic frames, over many sensors."""

import argparse
import time
from contextlib import suppress

import cv2
import numpy as np

from venule import Recognizer, Template, UnusableImage
from venule.datasets.synthetic import Studio
from venule.datasets.synthetic.sensor import expose
from venule.evaluation import ErrorRates
from venule.regions import locate
from venule.sites import Site

SAMPLES = 3


def milliseconds_to_locate(image: np.ndarray, site: Site) -> float:
    grey = cv2.resize(image, (640, 480)).astype(np.float32) / int(image.max())
    start = time.process_time()
    with suppress(UnusableImage):
        locate(grey, site)
    return 1000 * (time.process_time() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("site", choices=["wrist", "dorsal"])
    parser.add_argument("--hand", choices=["fist", "open"], help="default: as each sensor asks")
    parser.add_argument("--difficulty", type=float, default=0.3)
    parser.add_argument("--first-seed", type=int, default=5000)
    parser.add_argument("--sensors", type=int, default=40)
    parser.add_argument("--identities", type=int, default=10, help="before each sensor")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    recognizer, fist = Recognizer(options.site), options.hand == "fist" if options.hand else None
    who = np.repeat(np.arange(options.identities), SAMPLES)
    same, counted = who[:, None] == who, np.tri(len(who), k=-1, dtype=bool)
    genuine, impostor, times, empty_times, refused, taken_empty = [], [], [], [], 0, 0
    for seed in range(options.first_seed, options.first_seed + options.sensors):
        studio = Studio(options.site, seed, options.difficulty)
        images = [frame.image for one in range(options.identities) for frame in studio.frames(one, SAMPLES, fist=fist)]
        empty = expose(np.random.default_rng(seed), studio.sensor, studio.sensor.ground, 1.0)
        *results, of_empty = recognizer.encode_many([*images, empty])
        usable = [index for index, result in enumerate(results) if isinstance(result, Template)]
        templates = [result for result in results if isinstance(result, Template)]
        scores = np.zeros(same.shape)  # a refused frame's pairs keep the lowest score
        scores[np.ix_(usable, usable)] = recognizer.scores(templates, templates)
        genuine += list(scores[counted & same])
        impostor += list(scores[counted & ~same])
        refused += len(images) - len(usable)
        taken_empty += isinstance(of_empty, Template)
        times += [milliseconds_to_locate(image, recognizer.site) for image in images[::SAMPLES]]
        empty_times.append(milliseconds_to_locate(empty, recognizer.site))
    rates = ErrorRates.of(np.array(genuine), np.array(impostor))
    print(f"refused {refused} of {options.sensors * len(who)}; empty scenes taken {taken_empty} of {options.sensors}")
    print(f"EER {rates.eer():.2%}; mates under 4 {rates.fnmr(4):.2%}; strangers at 3 {rates.fmr(3):.3%}")
    for name, values in (("an arm", times), ("an empty scene", empty_times)):
        print(f"ms at 640x480 on {name}: median {np.median(values):.1f}, 95% {np.percentile(values, 95):.1f}")


if __name__ == "__main__":
    main()
