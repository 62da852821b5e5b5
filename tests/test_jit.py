import os
import shutil
import subprocess
import sys

import pytest

from venule.runtime import forks, jit

KERNEL = """
from venule.runtime.jit import kernel
from venule.part import VALUE

@kernel
def answer():
    return VALUE

print(answer(), "cached" if answer.stats.cache_hits else "compiled")
"""


@pytest.fixture
def run(tmp_path):
    """run(value) starts a small install whose one kernel takes `value` from another file. It has no home."""
    (package := tmp_path / "venule").mkdir()
    (package / "runtime").mkdir()
    for module in (jit, forks):
        shutil.copy(module.__file__, package / "runtime")
    (package / "__init__.py").touch()
    (package / "main.py").write_text(KERNEL)

    def start(value):
        (package / "part.py").write_text(f"VALUE = {value}")
        command, environment = [sys.executable, "-Bm", "venule.main"], {"HOME": os.devnull, "TMPDIR": str(tmp_path)}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).strip()

    return start


def test_a_kernel_is_cached_until_any_of_its_sources_changes(run):
    assert [run(1), run(1), run(2)] == ["1 compiled", "1 cached", "2 compiled"]


def test_a_read_only_install_caches_only_in_a_private_folder(run, tmp_path):
    (tmp_path / "venule" / "__pycache__").touch()  # stops even root from writing there
    assert [run(1), run(1)] == ["1 compiled", "1 cached"]
    [folder] = tmp_path.glob("venule-kernels-*")
    folder.chmod(0o777)
    assert run(1) == "1 compiled"
