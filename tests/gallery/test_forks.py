"""A child that is forked while other threads use the gallery."""

import multiprocessing
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from venule.runtime import forks

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def succeeds_in_a_child(work):
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join(40)
    child.kill()
    return child.exitcode == 0


def test_a_child_can_search_and_write(gallery, script):
    done = threading.Event()

    def search():
        while not done.is_set():
            assert gallery.identify(script(0)).identity == "ana"

    def write():
        while not done.wait(0.02):  # SQLite has no queue, so a writer that never rests would starve the child
            gallery.enroll("ben", script(1))
            gallery.remove("ben")

    def use():
        assert gallery.identify(script(0)).identity == "ana"
        gallery.enroll("cy", script(2))

    gallery.enroll("ana", script(0))
    with ThreadPoolExecutor(2) as pool:
        threads = [pool.submit(search), pool.submit(write)]
        try:
            assert all(succeeds_in_a_child(use) for _ in range(8))
        finally:
            done.set()
    assert [thread.result() for thread in threads] == [None, None] and "cy" in gallery


def test_a_fork_does_not_wait_for_ever_on_a_thread_that_waits_for_it(monkeypatch):
    monkeypatch.setattr(forks, "_PATIENCE", 0.05)
    lock = forks.Lock()
    with lock, ThreadPoolExecutor(1) as pool:
        # The child of a pool's thread would try to join that thread on its way out.
        assert pool.submit(succeeds_in_a_child, lambda: (lock.__enter__(), os._exit(0))).result()
