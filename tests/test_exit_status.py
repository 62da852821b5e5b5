"""Status 1 means "no match", and nothing else."""

import os
import subprocess
import sys

import pytest
import typer


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        (ZeroDivisionError("\x1b[2J"), "unexpected ZeroDivisionError"),
        (UnicodeDecodeError("utf-8", b"", 0, 1, "bad"), "unexpected UnicodeDecodeError"),
        (EOFError("cut short"), "cut short"),
        (KeyboardInterrupt(), "interrupted"),
        (typer.Abort(), "interrupted"),
        (MemoryError(), "not enough memory"),
        (SystemExit(1), "unexpected SystemExit"),
        (SystemExit("a plug-in gave up"), "a plug-in gave up"),
    ],
)
def test_any_failure_exits_with_2_and_says_why(cli, monkeypatch, failure, message):
    def fail(*_):
        raise failure

    monkeypatch.setattr("venule.recognizer.Recognizer.__init__", fail)
    result = cli("compare", "a.png", "b.png", "--site", "finger", "--json")
    assert result.status == 2 and message in result.err
    assert message in result.json()["error"] and result.json()["reason"] is None
    assert "Traceback" not in result.err and "\x1b" not in result.err
    monkeypatch.setenv("VENULE_TRACEBACK", "1")
    assert "in fail" in cli("compare", "a.png", "b.png", "--site", "finger").err


@pytest.mark.parametrize("sink", ["closed pipe", "/dev/full"])
def test_output_that_cannot_be_written_exits_with_2(sink):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe, open("/dev/full", "wb") as full:  # noqa: PTH123
        output = pipe if sink == "closed pipe" else full
        assert (
            subprocess.run([sys.executable, "-m", "venule", "--version"], stdout=output, stderr=output).returncode == 2
        )


def test_a_bad_thread_count_is_named(cli, monkeypatch):
    monkeypatch.setenv("VENULE_THREADS", "auto")
    result = cli("compare", "a.png", "b.png", "--site", "finger")
    assert result.status == 2 and "VENULE_THREADS is a whole number" in result.err


def test_a_tree_too_deep_to_walk_is_named(cli, tmp_path):
    tmp_path.joinpath(*"a" * 150).mkdir(parents=True)
    result = cli("audit", tmp_path, "--site", "finger")
    assert result.status == 2 and "more than 100 deep" in result.err
