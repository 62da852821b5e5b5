"""Patterns and imprints that are made from kept regions, and remembered so that each is made once."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from typing import Generic, TypeVar

from venule.errors import UnusableImage
from venule.gallery.cameras.profile import Layer, Profile, Visit
from venule.gallery.samples import as_encoded, as_taken, with_cleaned
from venule.recognizer import Recognizer
from venule.regions import Region, dirt
from venule.regions.imprint import Imprint, Sheet
from venule.storage.contents import Contents
from venule.storage.schema import tampered
from venule.template import Template

Value = TypeVar("Value")


class Memory:
    def __init__(self) -> None:
        self._patterns: _Latest[Sheet] = _Latest(256)
        self._left: _Latest[Imprint] = _Latest(32)

    def pattern(self, contents: Contents, layer: Layer) -> Sheet:
        def make() -> Sheet:
            fitted = layer.visits[: layer.fitted]
            return layer.stored_pattern() or dirt.estimate([imprints_of(contents, visit) for visit in fitted])

        return self._patterns.get(layer.id, make)

    def remember(self, layer: Layer, pattern: Sheet) -> None:
        self._patterns.get(layer.id, lambda: pattern)

    def what_is_left(self, contents: Contents, profile: Profile, visit: Visit) -> Imprint:
        """A visit's last sample, as the profile has cleaned it."""
        key = visit.number, *(layer.id for layer in profile.layers)
        last = visit._replace(samples=visit.samples[-1:])
        return self._left.get(key, lambda: imprints_of(contents, last, as_encoded)[0])


class _Latest(Generic[Value]):
    """The values that were used last. Threads may share it, since it is replaced rather than changed."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._values: dict[Hashable, Value] = {}

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        values = dict(self._values)
        value = values[key] = values.pop(key) if key in values else make()
        self._values = dict(list(values.items())[-self._capacity :])
        return value


def imprints_of(contents: Contents, visit: Visit, version: Callable[[bytes], bytes] = as_taken) -> list[Imprint]:
    if (record := contents.find(visit.name)) is None:
        raise tampered("a camera's profile")
    kept = contents.attachments(record)
    return [Imprint(Region.from_bytes(version(kept[sample]))) for sample in visit.samples]


def cleaned_sample(
    recognizer: Recognizer, kept: bytes, patterns: Sequence[Sheet], former: Sequence[Sheet] = ()
) -> tuple[Template, bytes] | None:
    """A sample's template and kept region without these patterns, or None if they would be no different.

    One that shows none of them may be from another camera, so it stays as it is, unless it was cleaned of a
    `former` pattern, which must leave no trace.
    """
    taken = as_taken(kept)
    if not (taken and (region := Region.from_bytes(taken)).is_placed):
        return None
    cleaned = dirt.cleaned(imprint := Imprint(region), patterns)
    if cleaned is region and not any(dirt.shows(imprint, pattern) for pattern in former):
        return None
    redone = taken if cleaned is region else with_cleaned(taken, cleaned.to_bytes())
    with suppress(UnusableImage):
        return None if redone == kept else (recognizer.encode(cleaned), redone)
    return None
