"""Following a camera between enrolments, from the probes that were accepted. Failed attempts never come here."""

from typing import NamedTuple

from venule.gallery.cameras.profile import is_flicker
from venule.regions import Region, dirt
from venule.regions.imprint import Imprint, Sheet

_EVERY = 8  # accepted probes between looks, which keeps the cost of looking far below that of a probe
_PEOPLE = 16


class Survey(NamedTuple):
    dirty: bool
    flickers: bool
    pattern: Sheet | None  # one that the known patterns do not explain, or a better one than the last
    names: list[str]  # whom it was learned from


class Sightings:
    """The last accepted probe of each of a few identities, in memory only. So nobody counts for more than one."""

    def __init__(self) -> None:
        self._regions: dict[str, bytes] = {}
        self._count = 0

    def add(self, name: str, region: Region) -> bool:
        """Whether it is time to look."""
        others = [item for item in self._regions.items() if item[0] != name]
        self._regions = dict([*others, (name, region.to_bytes(compressed=False))][-_PEOPLE:])
        self._count += 1
        return self._count % _EVERY == 0

    def forget(self, names: set[str]) -> None:
        self._regions = {name: region for name, region in self._regions.items() if name not in names}

    def look(self, patterns: list[Sheet], sighted: Sheet | None, sighted_people: int) -> Survey | None:
        """`patterns` are all those that probes are cleaned of. `sighted` is the one that an earlier look found."""
        regions = self._regions
        latest = {name: Imprint(Region.from_bytes(region)) for name, region in list(regions.items())[-_EVERY:]}
        if not latest:
            return None
        left = {name: dirt.cleaned(imprint, patterns) for name, imprint in latest.items()}
        cleaned = sum(left[name] is not imprint.region for name, imprint in latest.items())
        flickers = is_flicker(imprint.region.flicker for imprint in latest.values())
        *_, newest = latest
        partners = dirt.sharing(Imprint(left.pop(newest)), {name: Imprint(region) for name, region in left.items()})
        rough = dirt.estimate([[latest[name]] for name in [*partners, newest]]) if partners else None
        if rough is None and sighted_people < len(regions) and sighted and dirt.shows(latest[newest], sighted):
            rough = sighted
        showing = {}
        if rough:
            everyone = {name: latest.get(name) or Imprint(Region.from_bytes(kept)) for name, kept in regions.items()}
            showing = {name: imprint for name, imprint in everyone.items() if dirt.shows(imprint, rough)}
        is_news = len(showing) > (1 if partners else sighted_people)
        pattern = dirt.estimate([[imprint] for imprint in showing.values()]) if is_news else None
        return Survey(is_news or 2 * cleaned >= len(latest), flickers, pattern, list(showing))
