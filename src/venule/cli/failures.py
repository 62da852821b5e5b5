"""However a command fails, it says why in one message and exits with 2. Doors read 1 as "no match"."""

import json
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from venule.cli.common import BAD_INPUT, NO_MATCH, printable
from venule.errors import VenuleError


@contextmanager
def failures_reported(as_json: bool) -> Iterator[None]:
    try:
        yield
    except BaseException as stop:
        if isinstance(stop, SystemExit) and _is_an_answer(stop):
            raise
        error = _first_cause(stop)
        message = _describe(error)
        if os.environ.get("VENULE_TRACEBACK"):
            _write("stderr", "".join(traceback.format_exception(error)))
        reason = error.reason if isinstance(error, VenuleError) and hasattr(error, "reason") else None
        _write("stdout", json.dumps({"error": message, "reason": reason}) + "\n" if as_json else "")
        _write("stderr", "Error: " + printable(message, keep="\n") + "\n")
        sys.exit(BAD_INPUT)


def _is_an_answer(stop: SystemExit) -> bool:
    """Typer, Rich and other people's code also exit with 1, but only a command does so through `typer.Exit`."""
    return stop.code in (None, 0, BAD_INPUT) or (stop.code == NO_MATCH and isinstance(stop.__context__, typer.Exit))


def _first_cause(error: BaseException) -> BaseException:
    while isinstance(error, SystemExit | typer.Exit | typer.Abort) and error.__context__:
        error = error.__context__
    return error


def _describe(error: BaseException) -> str:
    if isinstance(error, VenuleError | OSError):
        return str(error)
    if isinstance(error, KeyboardInterrupt | typer.Abort):
        return "interrupted"
    if isinstance(error, MemoryError):
        return "there is not enough memory"
    return f"unexpected {type(error).__name__}: {error}. VENULE_TRACEBACK=1 shows where it arose"


def _write(stream: str, text: str) -> None:
    try:
        typer.echo(text, getattr(sys, stream), nl=False)
    except OSError:
        setattr(sys, stream, None)  # or Python would try it again on the way out, and exit with 120
