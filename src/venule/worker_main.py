"""What each of `venule.workers`' processes runs. It ends when the other end of its connection closes."""

import os
import sys
from contextlib import suppress
from multiprocessing.connection import Connection

from venule.errors import UnusableImage
from venule.recognizer import Recognizer


def serve(caller: Connection, site: str, cropped: bool, keep_regions: bool) -> None:
    recognizer = Recognizer(site, caller.recv_bytes(), cropped)
    while True:
        answer = b"", b""
        with suppress(UnusableImage):  # the caller finds out why, under its own name for the file
            region = recognizer.region(os.fsdecode(caller.recv_bytes()))
            answer = recognizer.encode(region).to_bytes(), region.to_bytes() if keep_regions else b""
        for part in answer:
            caller.send_bytes(part)


if __name__ == "__main__":
    descriptor, site, cropped, keep_regions = sys.argv[1:]
    with suppress(EOFError):
        serve(Connection(int(descriptor)), site, cropped == "1", keep_regions == "1")
