"""Worker processes give what the caller would have got alone, and leave nothing behind."""

import os
import subprocess
import sys
import time
from contextlib import suppress

import pytest
from PIL import Image

import venule
from venule.recognizer import EncodingWorkers
from venule.runtime import workers

psutil = pytest.importorskip("psutil")
pytestmark = pytest.mark.skipif(os.name != "posix", reason="threads do all the work on Windows")


@pytest.fixture
def paths(frames, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("VENULE_THREADS", "2")
    images = [image for identity in frames("finger") for image in identity]
    for number, image in enumerate(images):
        Image.fromarray(image).save(f"{number}.png")
    return [f"{number}.png" for number in range(len(images))]


def helpers():
    return [child for child in psutil.Process().children() if "venule.runtime.workers" in child.cmdline()]


def first_answer(pool, path, encode=EncodingWorkers.encode):
    deadline = time.monotonic() + 120
    while not (answer := encode(pool, path)):
        assert time.monotonic() < deadline, "no worker started"
        time.sleep(0.02)
    return answer


def test_a_worker_encodes_as_its_caller_does_and_may_die(paths):
    recognizer = venule.Recognizer("finger")
    with EncodingWorkers(recognizer, workers.LONG_JOB, keep_regions=True) as pool:
        first_answer(pool, paths[0])
        assert [pool.encode(bad) for bad in ("missing.png", "nul\0.png", b"bytes")] == [None] * 3
        for path in paths:
            assert pool.encode(path) == (recognizer.encode(path), recognizer.region(path).to_bytes())
        [helper] = helpers()
        helper.kill()
        assert [pool.encode(path) for path in paths[:2]] == [None, None]
    assert not helper.is_running()


def test_only_long_jobs_start_workers_and_leaving_early_ends_them(paths):
    recognizer = venule.Recognizer("finger")
    job = [*paths, "missing.png"] * 60
    expected = [str(outcome) for outcome in recognizer.encode_many(job[:9])] * 4
    for images, count in ((job[:499], 0), (job, 1)):
        outcomes = recognizer.encode_many(images)
        assert [str(next(outcomes)) for _ in expected] == expected
        started = helpers()
        outcomes.close()
        assert len(started) == count
        assert not any(helper.is_running() for helper in started)


def test_a_script_needs_no_guard_and_its_workers_do_not_outlive_a_crash(paths, tmp_path):
    script = f"""
import os, psutil, venule
open("runs", "a").write("once")
for done, _ in enumerate(venule.Recognizer().encode_many({paths} * 100)):
    if done == 30:
        print(psutil.Process().children()[0].pid, flush=True)
        os._exit(1)
"""
    (tmp_path / "script.py").write_text(script)
    pid, deadline = (
        int(subprocess.run([sys.executable, "script.py"], capture_output=True).stdout),
        time.monotonic() + 120,
    )
    with suppress(psutil.NoSuchProcess):
        while psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline, "the worker lives on"
            time.sleep(0.05)
    assert (tmp_path / "runs").read_text() == "once"


def test_an_import_stores_what_a_worker_sends(paths, tmp_path, monkeypatch):
    (tmp_path / "list.csv").write_text("path,identity\n" + "".join(f"{p},{int(p[0]) // 2}\n" for p in paths))
    monkeypatch.setattr(workers, "LONG_JOB", 9)
    scores = []
    for name in ("alone.db", "helped.db"):
        with venule.Gallery.create(name) as gallery:
            assert gallery.import_dataset("list.csv", allow_inconsistent=True).samples == len(paths)
            before = gallery.identify(paths[0]).candidates
            gallery.upgrade("filter-bits")  # which reads the kept regions
            scores.append((before, gallery.identify(paths[0]).candidates))
        monkeypatch.setattr(EncodingWorkers, "encode", first_answer)
    assert scores[0] == scores[1]
