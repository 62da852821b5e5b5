"""The light and the hints, in a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import cv2
import numpy as np
from rich.console import Console
from rich.live import Live
from rich.text import Text

from venule.capture.guide import Guidance
from venule.capture.traffic_light import Light

_COLOURS = {Light.OFF: "bright_black", Light.RED: "red", Light.AMBER: "yellow", Light.GREEN: "green"}
_ROWS, _BAR = 14, 20


@contextmanager
def terminal_light(console: Console) -> Iterator[Callable[[Guidance], None]]:
    """Yields `show(guidance)`. Where the output is a file or a pipe, each change is one line."""
    latest: Guidance | None = None

    def show(guidance: Guidance) -> None:
        nonlocal latest
        if not console.is_interactive and (
            not latest or (latest.light, latest.hint) != (guidance.light, guidance.hint)
        ):
            console.out(f"{guidance.light:<6}{guidance.message}", highlight=False)
        latest = guidance

    if not console.is_interactive:
        yield show
        return
    with Live(console=console, transient=True, refresh_per_second=10, get_renderable=lambda: _drawn(latest)):
        yield show


def _drawn(guidance: Guidance | None) -> Text:
    """The guides in the light's colour and the tracker's box between them, since there is no picture to steer by."""
    if guidance is None:
        return Text("Waiting for the first frame")
    colour, done = _COLOURS[guidance.light], round(guidance.progress * _BAR)
    aspect = guidance.inner[1] / guidance.inner[0] if guidance.inner[0] else 4 / 3
    size = np.array([min(round(2 * _ROWS * aspect), 72), _ROWS])  # a character is twice as high as it is wide
    cells = np.zeros(size[::-1], np.uint8)
    if guidance.box:
        cv2.fillConvexPoly(cells, np.rint(np.array(guidance.box) * (size - 1)).astype(np.int32), 1)
    for guide in (guidance.inner, guidance.outer):
        corners = np.rint((0.5 + np.outer([-0.5, 0.5], guide)) * (size - 1)).astype(int)
        cv2.rectangle(cells, *corners.tolist(), 2)
    text = Text(no_wrap=True, overflow="crop")
    for row in cells:
        for cell in row:
            text.append(" .#"[cell], colour if cell == 2 else "")
        text.append("\n")
    text.append(f"{guidance.light.upper():^7}", f"bold reverse {colour}")
    return text.append(f" {'=' * done:.<{_BAR}} ", colour).append(guidance.message, "bold")
