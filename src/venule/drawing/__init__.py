"""Pictures of what the recogniser saw."""

import io
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from venule.errors import InvalidArgument, UnusableImage
from venule.images import ImageSource
from venule.models.contrast import normalise
from venule.recognizer import Recognizer
from venule.regions import Grid, Region, Stages, find_region
from venule.runtime.files import write_atomically
from venule.template import Template

_PANEL_WIDTH = 360
_GAP = 12
_LINE = 24
_INK, _PAPER, _ACCENT = (235, 235, 235), (24, 26, 30), (70, 220, 130)


def draw_comparison(recognizer: Recognizer, regions: Sequence[Region], title: str) -> Image.Image:
    """Both regions, and their veins laid over each other at the best alignment: white where they agree."""
    (a, b), codes = regions, recognizer.stack([recognizer.encode(region) for region in regions])
    first = _veins(a)
    second = cv2.warpAffine(_veins(b), recognizer.model.align(codes[0], codes[1]), first.shape[::-1])
    panels = {
        "First region": _stretched(a.pixels, a.mask),
        "Second region": _stretched(b.pixels, b.mask),
        "Aligned: first magenta, second green, both white": np.dstack([first, second, first]),
    }
    return _sheet(title, panels)


def draw_stages(recognizer: Recognizer, image: ImageSource) -> tuple[Image.Image | None, Template | UnusableImage]:
    """Each stage that the image got through (None if it cannot be decoded), and its template or its refusal."""
    stages, panels = Stages(), {}
    outcome: Template | UnusableImage
    try:
        outcome = recognizer.encode(find_region(image, recognizer.site, recognizer.cropped, True, stages))
    except UnusableImage as refusal:
        outcome = refusal
    if stages.frame is not None:
        panels["Frame"] = _outlined(stages.frame, stages.grid)
    if stages.sampled is not None:
        panels["Region"] = _stretched(stages.sampled, np.ones(stages.sampled.shape, bool))
    if (region := stages.region) and region.mask.any():
        panels["Bare skin, without flicker or moire"] = _stretched(region.pixels, region.mask)
        panels["Lighting removed"] = _veins(region)
    if isinstance(outcome, UnusableImage):
        return _sheet(f"Refused: {outcome.reason}", panels) if panels else None, outcome
    if (code := recognizer.model.draw(recognizer.stack([outcome])[0])) is not None:
        panels["Code (black: not trusted)"] = code
    flaw = f": {outcome.flaw}" if outcome.flaw else ""
    return _sheet(f"Quality {outcome.quality:.2f}{flaw}", panels), outcome


def save_picture(picture: Image.Image, path: Path) -> None:
    """Save in the format that the name asks for."""
    kind = Image.registered_extensions().get(path.suffix.lower())
    if kind not in ("PNG", "JPEG", "BMP", "TIFF", "PDF"):
        raise InvalidArgument(f"cannot draw to {path}: end the name in .png, .jpg, .bmp, .tif or .pdf")
    content = io.BytesIO()
    picture.save(content, kind)
    write_atomically(path, content.getvalue())


def _outlined(grey: np.ndarray, grid: Grid | None) -> np.ndarray:
    frame = cv2.cvtColor(_stretched(np.sqrt(grey), grey >= 0), cv2.COLOR_GRAY2RGB)
    if grid is not None:
        outline = np.rint(grid.outline()).astype(np.int32)
        cv2.polylines(frame, [outline], True, _ACCENT, 1 + frame.shape[1] // 500, cv2.LINE_AA)
    return frame


def _stretched(pixels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    low, high = np.percentile(pixels[mask], [0.5, 99.5])
    return (np.clip((pixels - low) / (high - low + 1e-6), 0, 1) * 255 * mask).astype(np.uint8)


def _veins(region: Region) -> np.ndarray:
    """Bright veins on black."""
    detail = cv2.GaussianBlur(normalise(region), (0, 0), 1)
    ridges = cv2.GaussianBlur(detail, (0, 0), 4) - detail
    return np.clip(220 * ridges * region.mask, 0, 255).astype(np.uint8)


def _sheet(title: str, panels: dict[str, np.ndarray]) -> Image.Image:
    """Captioned panels, three to a row."""
    tiles = [
        Image.fromarray(panel).resize((_PANEL_WIDTH, min(_PANEL_WIDTH * len(panel) // panel.shape[1] + 1, 600)))
        for panel in panels.values()
    ]
    rows = [max(tile.height for tile in tiles[start : start + 3]) + _LINE + _GAP for start in range(0, len(tiles), 3)]
    sheet = Image.new("RGB", (min(len(tiles), 3) * (_PANEL_WIDTH + _GAP) + _GAP, sum(rows) + _LINE + 2 * _GAP), _PAPER)
    pen = ImageDraw.Draw(sheet)
    pen.text((_GAP, _GAP), title, _ACCENT, ImageFont.load_default(18))
    for index, (caption, tile) in enumerate(zip(panels, tiles, strict=True)):
        left, top = _GAP + index % 3 * (_PANEL_WIDTH + _GAP), _LINE + 2 * _GAP + sum(rows[: index // 3])
        pen.text((left, top), caption, _INK, ImageFont.load_default(14))
        sheet.paste(tile, (left, top + _LINE))
    return sheet
