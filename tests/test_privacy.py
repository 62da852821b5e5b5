import os
import subprocess
import sys


def test_loading_a_model_leaves_no_telemetry_identifier_behind(tmp_path):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "XDG_"))}
    script = "import venule; venule.Recognizer()"
    subprocess.run([sys.executable, "-c", script], env=inherited | {"HOME": str(tmp_path)}, check=True)
    assert not [path for path in tmp_path.rglob("*") if "onnxruntime" in str(path.relative_to(tmp_path))]
