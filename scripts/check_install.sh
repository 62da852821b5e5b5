#!/usr/bin/env bash
# Installs the last commit into clean environments outside the checkout, and uses it. Needs Linux, curl and uv.
#
#   [PYTHON=python3.14] scripts/check_install.sh [base git server postgres bench train lowest tests arm]
#
# Run as root, `base` drops to the user nobody, who must be able to run PYTHON.
set -euo pipefail
work=$(mktemp -d)
trap 'chmod -R u+w "$work"; rm -rf "$work"' EXIT
chmod 755 "$work"
git clone -q "$(dirname "$0")/.." "$work/source"
cd "$work"
python=$("${PYTHON:-python3}" -c 'import sys; print(sys.executable)')
uv build -q --python "$python" --out-dir dist source # by way of the source archive
wheel=$(echo "$work"/dist/*.whl)
export PATH="$work/env/bin:$PATH" VIRTUAL_ENV="$work/env" XDG_CONFIG_HOME="$work/config" NUMBA_CACHE_DIR="$work/kernels"

fail() { echo "FAILED: $*" >&2; exit 1; }
fresh() { rm -rf env frames ./*.db*; "$python" -m venv "$@" env; }
with_uv() { fresh --without-pip; uv pip install -q "$@"; }
frames() { venule synthesize frames --site finger --identities "$1" --samples 4 --difficulty 0.1 >/dev/null; }

# Every module loads, except in the packages that match $1.
imports() {
  python - "$1" <<'END'
import importlib, pathlib, re, sys, venule
root = pathlib.Path(venule.__file__).parents[1]
for file in root.glob("venule/**/*.py"):
    if not re.search(f"__main__|{sys.argv[1]}", name := ".".join(file.relative_to(root).with_suffix("").parts)):
        importlib.import_module(name.removesuffix(".__init__"))
END
}

some_tests() {
  uv pip install -q hypothesis psutil pytest requests scipy
  (cd source && pytest -q -p no:cacheprovider "$@")
}

check_base() {
  diff <(git -C source/src ls-files | sort) <("$python" -m zipfile -l "$wheel" | grep -o '^venule/[^ ]*' | sort)
  fresh
  pip install -q "$wheel"
  local bytes user=()
  bytes=$(du -sb env | cut -f1)
  echo "$((bytes / 1000000)) MB"
  ((bytes < 800000000)) || fail "the base install is too large"
  ! pip show -q torch 2>/dev/null || fail "the base install has torch"
  imports 'venule.(server|training)'
  chmod -R a-w env
  mkdir -m 1777 out
  ((EUID)) || user=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
  "${user[@]}" env -i PATH="$PATH" HOME=/nonexistent TMPDIR="$work/out" bash -ec '
    cd out
    time venule demo
    time venule demo >/dev/null 2>warnings
    diff /dev/null warnings
    venule synthesize frames --site finger --identities 4 --samples 4
    venule evaluate frames --site finger --out report >/dev/null
    ls report/report.html report/{det,roc,cmc,calibration,histograms}.{svg,pdf} >/dev/null'
  chmod -R u+w env
}

check_git() { fresh; pip install -q --no-compile "git+file://$work/source"; venule demo; }

check_server() {
  with_uv "$wheel[server]"
  imports venule.training
  local port
  port=$(python -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
  timeout 300 venule serve staff.db --site finger --port "$port" >/dev/null &
  curl -fs --noproxy '*' --retry 200 --retry-delay 1 --retry-all-errors --fail-early \
    "http://127.0.0.1:$port/"{health,,console/main.js} >/dev/null && local answered=1
  kill $! && wait $! || true
  [[ -v answered ]] || fail "the server did not answer"
}

check_postgres() { with_uv "$wheel[postgres]"; some_tests tests/gallery/test_decisions.py -k postgres; }
check_bench() { with_uv "$wheel[bench]"; venule bench --size 1000 | grep FAISS; }

check_train() {
  fresh
  pip install -q --no-compile "$wheel[train]"
  imports venule.server
  frames 12
  venule train frames --site finger --recipe msfbf-light --epochs 1 --int8 --out model.onnx
  venule inspect frames/0001/01.png --site finger --model model.onnx
}

check_tests() {
  with_uv "$wheel[bench,postgres,server]"
  imports venule.training
  venule demo
  some_tests tests/test_{images,jit,recognizer}.py tests/evaluation/test_{charts,score_files}.py \
    tests/gallery/test_{commands,secrecy}.py tests/server/test_{api,limits}.py
}

# Each direct dependency at its lower bound.
check_lowest() {
  uv pip compile -q --python "$python" --resolution lowest-direct --only-binary :all: --no-annotate --no-header \
    --extra bench --extra postgres --extra server source/pyproject.toml -o lowest.txt
  UV_CONSTRAINT="$work/lowest.txt" check_tests
}

check_arm() {
  for version in $(grep -oP 'Python :: \K3\.\d+' source/pyproject.toml); do
    uv pip compile -q --python "$python" --python-version "$version" --python-platform aarch64-manylinux_2_28 \
      --only-binary :all: --extra bench --extra postgres --extra server source/pyproject.toml >/dev/null
  done
}

(($#)) || set -- base git server postgres bench train lowest tests arm
for check; do
  echo "== $check, on $("$python" -V)"
  "check_$check"
done
echo "All passed."
