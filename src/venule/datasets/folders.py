"""Finding the images under a folder, and reading a tree that has a folder an identity."""

import os
import re
from pathlib import Path

from venule.datasets.samples import Dataset, Sample
from venule.errors import DatasetError
from venule.runtime.files import DEEPEST

IMAGE_SUFFIXES = (".bmp", ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".pgm", ".ppm", ".pnm")

_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN"}
_SESSION = re.compile(r"(?:session|sess|series|visit)[ _-]?(\d+)|(\d+)(?:st|nd|rd|th)?[ _-]?session", re.IGNORECASE)
_SPLIT = re.compile(r"train(ing)?|val(id|idation)?|dev|test(ing)?|eval", re.IGNORECASE)
_ADVICE = "give a path pattern, such as --layout '{subject}/{hand}/{finger}_{sample}.bmp', or write a manifest"


def list_images(root: Path) -> list[str]:
    """The images' paths within `root`. Hidden files and what operating systems leave behind are passed over."""
    names = []
    visited = {root.resolve()}
    for folder, subfolders, files in os.walk(root, onerror=_raise, followlinks=True):
        here = Path(folder)
        if len(here.parts) - len(root.parts) > DEEPEST:
            top = root / here.relative_to(root).parts[0]
            raise DatasetError(f"{top} holds folders more than {DEEPEST} deep, which no data set needs")
        visited.add(here.resolve())
        subfolders[:] = [
            name
            for name in subfolders
            if not name.startswith(".") and name not in _SYSTEM_FOLDERS and (here / name).resolve() not in visited
        ]
        for name in files:
            if not name.startswith(".") and name.lower().endswith(IMAGE_SUFFIXES):
                names.append((here / name).relative_to(root).as_posix())
    if not names:
        raise DatasetError(f"{root} holds neither a manifest.csv nor any BMP, PNG, JPEG, TIFF or PGM image")
    return sorted(names)


def passed_over(names: list[str], why: str) -> list[str]:
    """A note on images that are in the folder but not in the data set."""
    return [f"Images passed over because they {why}: {len(names):,}, such as {names[0]}."] if names else []


def read_tree(root: Path, names: list[str]) -> Dataset:
    """identity/image or subject/finger/image, perhaps under `train` and `test`, with `session2` at any level."""
    # Val and Dev may be people, so the top level holds splits only if it holds nothing else.
    has_splits = all(_SPLIT.fullmatch(name.partition("/")[0]) for name in names if "/" in name)
    places = {name: place for name in names if (place := _place(name, has_splits))[0]}
    if not places:
        raise DatasetError(f"the images in {root} are not in a folder an identity: {_ADVICE}")
    depths = {len(folders): name for name, (folders, _, _) in places.items()}
    if len(depths) > 1:
        examples = " and ".join(list(depths.values())[:2])
        raise DatasetError(f"the images in {root} lie at different depths, such as {examples}: {_ADVICE}")
    # A level with one name throughout, such as the folder that an archive unpacks to, tells nobody apart.
    depth = next(iter(depths))
    levels = [level for level in range(depth) if len({place[0][level] for place in places.values()}) > 1]
    levels = levels or [depth - 1]
    samples = []
    for name, (folders, session, split) in places.items():
        labels = [folders[level] for level in levels]
        samples.append(Sample(root / name, name, "/".join(labels), labels[0] if labels[1:] else "", session, split))
    source = "a folder a subject, holding a folder an identity" if levels[1:] else "a folder an identity"
    return Dataset.of(
        samples, source, passed_over([n for n in names if n not in places], "lie in no identity's folder")
    )


def _place(name: str, has_splits: bool) -> tuple[list[str], str, str]:
    """The folders that say whose image this is, its session and its split."""
    folders, session, split = [], "", ""
    for folder in name.split("/")[:-1]:
        if found := _SESSION.fullmatch(folder):
            session = str(int(found[1] or found[2]))
        elif has_splits and not split:
            split = folder.lower()
        else:
            folders.append(folder)
    return folders, session, split


def _raise(error: OSError) -> None:
    raise error
