import functools

import pytest

from venule.datasets.synthetic.videos import Film


@pytest.fixture(scope="session")
def film():
    """film(site, identity, sitting), on one small clean camera."""

    @functools.cache
    def make(site="finger", identity=0, sitting=0):
        return Film(site, seed=3, difficulty=0.1, identity=identity, sitting=sitting, shape=(240, 320))

    return make
