"""Frames with their times, from a camera or a video file."""

import os
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from time import monotonic, sleep
from typing import Any, TypeAlias

import cv2
import numpy as np

from venule.errors import VenuleError

Frames: TypeAlias = Generator[tuple[np.ndarray, float], None, None]

_CAMERA_PATIENCE = 2.0  # seconds; a camera that is starting, or on a busy bus, drops a few frames
_USUAL_RATE = 30.0  # frames a second, for a file that states none


class CaptureError(VenuleError):
    """Capture cannot go on. `reason` is no-camera, camera-lost, bad-video, video-ended, timeout or interrupted."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(reason, message)
        self.reason = reason
        self.message = message

    def __str__(self) -> str:
        return self.message


def read_frames(source: int | str | os.PathLike[str] = 0) -> Frames:
    """Grey frames with their times in seconds, from a camera's number or device, or from a video file.

    A file is read as fast as it can be, with the times that it was recorded at.
    """
    name = str(source) if isinstance(source, int) else os.fspath(source)
    if name.isascii() and name.isdigit() and len(name) < 4:
        return _from_camera(int(name))
    path = Path(name)
    if path.is_char_device():
        return _from_camera(name)
    if path.is_file():
        return _from_video(path)
    if path.is_relative_to("/dev"):
        raise CaptureError("no-camera", f"there is no camera {name}")
    raise CaptureError("bad-video", f"there is no video file {name}; a camera is named by its number, such as 0")


def _from_camera(camera: int | str) -> Frames:
    with _opened(camera, cv2.CAP_ANY) as capture:
        if not capture.isOpened():
            raise CaptureError(
                "no-camera", f"camera {camera} cannot be opened: it is not connected, is in use, or is not yours to use"
            )
        last_frame = monotonic()
        while True:
            if (frame := _read(capture)) is not None:
                yield frame, monotonic()
                last_frame = monotonic()
            elif monotonic() - last_frame > _CAMERA_PATIENCE:
                raise CaptureError("camera-lost", f"camera {camera} has stopped sending frames; check its cable")
            else:
                sleep(0.05)


def _from_video(path: Path) -> Frames:
    with _opened(str(path.absolute()), cv2.CAP_FFMPEG) as capture:  # absolute, so that no name passes for a URL
        stated, rate = capture.get(cv2.CAP_PROP_FRAME_COUNT), capture.get(cv2.CAP_PROP_FPS)
        step = 1 / (rate if 0 < rate <= 1000 else _USUAL_RATE)
        count, moment = 0, -step
        while (frame := _read(capture)) is not None:
            recorded = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            count, moment = count + 1, recorded if recorded > moment else moment + step
            yield frame, moment
    if not count:
        raise CaptureError("bad-video", f"{path} cannot be read: it is damaged, or is not a video")
    if moment + 0.5 + step < 0.98 * stated * step:
        raise CaptureError("bad-video", f"{path} is damaged: it breaks off after {moment:.1f} s of {stated * step:.1f}")


@contextmanager
def _opened(source: int | str, backend: int) -> Iterator[Any]:
    """OpenCV and FFmpeg would print their own complaints, in their own words."""
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    capture = cv2.VideoCapture(source, backend)
    try:
        yield capture
    finally:
        capture.release()
        cv2.utils.logging.setLogLevel(level)


def _read(capture: Any) -> np.ndarray | None:
    try:
        is_read, frame = capture.read()
    except cv2.error:  # some drivers raise on a torn frame
        return None
    if not is_read:
        return None
    return cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) if frame.ndim == 3 else frame
