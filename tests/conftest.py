import csv
import functools
import json
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from venule.cli import main
from venule.datasets.synthetic import Studio

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_config_folder(tmp_path_factory):
    """No test may touch the user's own keys, models or cache."""
    with pytest.MonkeyPatch.context() as patch:
        for kind in ("CONFIG", "CACHE", "DATA"):
            patch.setenv(f"XDG_{kind}_HOME", str(tmp_path_factory.mktemp(kind.lower())))
        patch.delenv("VENULE_MODELS", raising=False)
        yield


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the real benchmark images (../shared/data) are absent")
    return SHARED_DATA


@pytest.fixture(scope="session")
def real_images(shared_data):
    """real_images("casia") -> {identity: [path, ...]}"""

    def read(name):
        identities = {}
        with (shared_data / name / "manifest.csv").open() as manifest:
            for row in csv.DictReader(manifest):
                identities.setdefault(row["identity"], []).append(shared_data / name / row["path"])
        return identities

    return read


@pytest.fixture
def cli(capsys):
    """cli("compare", a, b) -> .status, .out, .err and .json()"""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=out, err=err, json=lambda: json.loads(out))

    return run


@pytest.fixture(scope="session")
def frames():
    """frames("palm")[identity][sample]: four synthetic identities, in two raw frames each."""

    @functools.cache
    def render(site):
        studio = Studio(site, seed=3, difficulty=0.1)
        return [studio.images(identity, 2) for identity in range(4)]

    return render
