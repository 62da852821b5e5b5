import pytest


@pytest.fixture(autouse=True)
def one_thread():
    """On such small tensors, threads that wait for each other on a busy machine make a test fifty times as slow."""
    pytest.importorskip("torch", reason="the train extra is not installed").set_num_threads(1)
