"""CPU time and peak memory of the commands, functions and routes, on usual input and on much larger input.

    python benchmarks/interfaces.py WORK [frames] [routes] [folders] [growth] [samples] [others] [kernels] [cores]

Inputs are synthetic, and are kept in the folder WORK for the next run. It needs Linux, and the extras `server` and
`dev`. A command's figures are its whole process's. A function's or a route's memory is what the call adds, and a
route's figures include those of its client, which shares the process. All but `cores` run on one core.
"""

import ctypes
import io
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import venule
from venule.datasets import load_dataset
from venule.datasets.protocols import PROTOCOLS, make_protocol, protocol_after
from venule.datasets.splits import SPLITS, Split
from venule.datasets.synthetic import Studio
from venule.datasets.synthetic.videos import Film
from venule.sites import Site

SCRIPT = Path(__file__).resolve()
SEED = 9417  # nothing was tuned on it
USUAL, HUGE, LARGEST_UPLOAD = (480, 640), (4000, 6000), (3200, 4800)
PASSPHRASE = "a benchmark's passphrase"
# A child's ru_maxrss starts at its parent's, so the child reports its own peak.
LAUNCHER = (
    "import atexit, runpy, shutil; atexit.register(shutil.copyfile, '/proc/self/status', 'status');"
    "runpy.run_module('venule', run_name='__main__')"
)
Rows = Iterator[tuple[str, ...]]  # what was timed, on the small input, on the large one


def megabytes(status: str, field: str) -> float:
    return int(re.search(rf"{field}:\s+(\d+)", Path(status).read_text())[1]) / 1024


def cell(seconds: float, memory: float) -> str:
    return (f"{seconds:.2f} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms") + f", {memory:.0f} MB"


def call(function: Callable[[], object], repeats: int = 3) -> str:
    """The least time of a few calls, so that first-use costs drop out."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before, times = megabytes("/proc/self/status", "VmRSS"), []
    for _ in range(repeats):
        start = time.process_time()
        function()
        times.append(time.process_time() - start)
    return cell(min(times), megabytes("/proc/self/status", "VmHWM") - before)


def command(line: str, status: int = 0) -> str:
    before = os.times()
    done = subprocess.run([sys.executable, "-c", LAUNCHER, *line.split()], capture_output=True, text=True)
    if done.returncode != status:
        raise SystemExit(f"venule {line} ended with {done.returncode}: {done.stdout[-500:]}{done.stderr[-500:]}")
    return cell(sum(os.times()[2:4]) - sum(before[2:4]), megabytes("status", "VmHWM"))


def frame(site: str, shape: tuple[int, int], suffix: str = "png", sitting: int = 0) -> str:
    path = f"../{site}-{shape[1]}-{sitting}.{suffix}"
    if not Path(path).exists():
        pixels = Film(site, SEED, 0.1, sitting=sitting, shape=shape).frame() if suffix == "png" else None
        pixels = cv2.imread(frame(site, shape, "png", sitting), 0) if pixels is None else pixels
        Image.fromarray(pixels * np.uint16(257) if suffix == "tif" else pixels).save(path, compress_level=1)
    return path


def fingers(images: int, each: int = 4) -> Path:
    if not (folder := Path(f"../fingers-{images}-{each}")).exists():
        Studio("finger", SEED, 0.1).write(folder, identities=images // each, samples=each)
    return folder


def frames() -> Rows:
    """640x480 | 6,000x4,000"""
    shapes = USUAL, HUGE
    for site in Site:
        encode = venule.Recognizer(site).encode
        encode(frame(site, USUAL))
        for suffix in ("png", "jpg", "tif", "bmp"):
            yield f"`encode`, {site}, {suffix}", *(call(partial(encode, frame(site, s, suffix)), 2) for s in shapes)
        arrays = [cv2.imread(frame(site, shape, "bmp"), 0) for shape in shapes]
        yield f"`encode`, {site}, array", *(call(partial(encode, array)) for array in arrays)
        yield f"`Guide.update`, {site}", *(call(guided(site, array), 6) for array in arrays)
        empty = [Film(site, SEED + camera, 0.6, shape=USUAL).frame(None) for camera in range(10)]
        refuse = venule.Recognizer(site).encode_many
        yield f"`encode_many`, {site}, ten empty scenes", call(lambda f=refuse, e=empty: list(f(e)), 1), ""
        yield f"`venule inspect`, {site}", *(command(f"inspect {frame(site, s)} --site {site}") for s in shapes)
    encode = venule.Recognizer("palm").encode
    colour = [cv2.imread(frame("palm", shape, "bmp")) for shape in shapes]
    yield "`encode`, palm, RGB array", *(call(partial(encode, array)) for array in colour)
    yield "`Guide.update`, palm, RGB", *(call(guided("palm", array), 6) for array in colour)
    yield "`encode`, palm, RGB bmp", *(call(partial(encode, cv2.imencode(".bmp", a)[1].tobytes())) for a in colour)
    for line in (
        "compare {a} {a} --site palm",
        "compare {a} {a} --site palm --show overlay.png",
        "enroll {n}.db ana {a} --site palm",
        "verify {n}.db ana {a}",
        "identify {n}.db {a}",
    ):
        name = " ".join(["venule", line.split()[0], *re.findall("--show", line)])
        yield f"`{name}`, palm", *(command(line.format(a=frame("palm", shape), n=shape[0])) for shape in shapes)


def guided(site: str, pixels: np.ndarray, seconds_apart: float = 0.1) -> Callable[[], object]:
    guide, clock = venule.Guide(site), count(0, seconds_apart)
    return lambda: guide.update(pixels, next(clock))


def routes() -> Rows:
    """640x480 PNG | 4,800x3,200 PNG, near the limit"""
    import requests
    import uvicorn

    from venule.server.api_keys import ApiKeys
    from venule.server.app import create_app
    from venule.server.settings import Settings

    with venule.Gallery.create("served.db", "palm") as gallery:
        headers = {"Authorization": f"Bearer {ApiKeys(gallery.ledgers).create_first().key}"}
    server = uvicorn.Server(uvicorn.Config(create_app(Settings("served.db", max_upload_mb=32)), log_level="error"))
    with socket.create_server(("127.0.0.1", 0)) as listener, requests.Session() as client:
        url, client.trust_env = f"http://127.0.0.1:{listener.getsockname()[1]}", False
        (thread := threading.Thread(target=server.run, args=([listener],), daemon=True)).start()

        def request(method: str, route: str, status: int = 200, **parts: object) -> requests.Response:
            if (answer := client.request(method, url + route, headers=headers, **parts)).status_code != status:
                raise SystemExit(f"{route} answered {answer.status_code}: {answer.text}")
            return answer

        def post(route: str, shape: tuple[int, int], fields: dict[str, str], status: int = 200) -> str:
            content = Path(frame("palm", shape)).read_bytes()
            files = dict.fromkeys("ab" if route == "compare" else ["image"], ("frame.png", content))
            return call(partial(request, "POST", f"/v1/{route}", status, data=fields, files=files))

        named = {"identity": "ana"}
        forms = {"enroll": named, "verify": named, "identify": {}, "guide": {"time": "0"}, "inspect": {}}
        for route, fields in (forms | {"compare": {"picture": "true"}}).items():
            yield f"`POST /v1/{route}`", *(post(route, shape, fields) for shape in (USUAL, LARGEST_UPLOAD))
        yield "`POST /v1/verify`, refusing 6,000x4,000", "", post("verify", HUGE, named, 413)
        for route in (
            "health",
            "metrics",
            "openapi.json",
            "v1/me",
            "v1/gallery",
            "v1/identities",
            "v1/keys",
            "v1/audit",
        ):
            yield f"`GET /{route}`", call(partial(request, "GET", f"/{route}")), ""
        names = (f"door-{number}" for number in count())
        yield "`POST /v1/keys`", call(lambda: request("POST", "/v1/keys", 201, data={"name": next(names)})), ""
        key = request("POST", "/v1/keys", 201, data={"name": "spare"}).json()["id"]
        yield "`DELETE /v1/identities`", call(partial(request, "DELETE", "/v1/identities", params=named), 1), ""
        yield "`DELETE /v1/keys`", call(partial(request, "DELETE", f"/v1/keys/{key}"), 1), ""
        server.should_exit = True
        thread.join()


def linked(images: int) -> Path:
    """In SDUMLA-HMT's layout, as hard links to four images, with a manifest beside it."""
    if not (folder := Path(f"../linked-{images}")).exists():
        rows, sources = ["path,identity,subject,session"], sorted(fingers(4).glob("0*/*.png"))
        for number in range(images):
            person, hand, sample = f"{number // 8:04}", ("left", "right")[number // 4 % 2], number % 4
            (path := folder / person / hand / f"index_{sample + 1}.png").parent.mkdir(parents=True, exist_ok=True)
            path.hardlink_to(sources[sample])
            rows.append(f"{path.relative_to('..')},{person}-{hand},{person},{sample // 2}")
        folder.with_suffix(".csv").write_text("\n".join(rows))
    return folder


def folders() -> Rows:
    """4,000 images | 40,000 images"""
    trees = [linked(4000), linked(40_000)]
    for name, layout in {"detecting the layout": None, "by a pattern": "{subject}/{hand}/*_{sample}"}.items():
        yield f"`load_dataset`, {name}", *(call(partial(load_dataset, t, "finger", layout=layout), 1) for t in trees)
    manifests = [tree.with_suffix(".csv") for tree in trees]
    yield "`load_dataset`, a manifest", *(call(partial(load_dataset, path), 1) for path in manifests)
    sets = [load_dataset(path) for path in manifests]
    for name in [name for name in PROTOCOLS if name != "listed"]:
        yield f"Protocol `{name}`", *(call(partial(make_protocol, data, name), 1) for data in sets)
    for name in SPLITS:
        yield f"Protocol `{name}`", *(call(partial(protocol_after, data, Split(name)), 1) for data in sets)

    def until_first_commit(gallery: venule.Gallery, tree: Path) -> None:
        def stop(*_: object) -> None:
            raise InterruptedError

        with suppress(InterruptedError):
            gallery.import_dataset(tree, progress=stop)

    galleries = [venule.Gallery.create(f"{tree.name}.db") for tree in trees]
    for name in ("to its first commit", "resumed, to the same point"):
        steps = (partial(until_first_commit, *pair) for pair in zip(galleries, trees, strict=True))
        yield f"`import_dataset`, {name}", *(call(step, 1) for step in steps)
    for name in ("evaluate", "audit"):
        yield f"`venule {name}`, refusing", "", command(f"{name} {trees[1]} --site finger", 2)


def growth() -> Rows:
    """500 images | 2,000 images"""
    for name, line in {
        "gallery import": "gallery import {n}.db {data}",
        "gallery import`, resumed`": "gallery import {n}.db {data}",
        "gallery info": "gallery info {n}.db",
        "gallery list": "gallery list {n}.db",
        "gallery duplicates": "gallery duplicates {n}.db",
        "gallery backup": "gallery backup {n}.db {n}.backup",
        "gallery restore": "gallery restore {n}-again.db {n}.backup",
        "gallery rekey": "gallery rekey {n}.db",
        "gallery upgrade": "gallery upgrade {n}.db --model filter-bits",
        "gallery remove": "gallery remove {n}.db 0001",
        "evaluate": "evaluate {data} --site finger --protocol all-pairs --out report-{n}",
        "audit": "audit {data} --site finger",
        "calibrate": "calibrate {data} --site finger --out {n}.onnx",
    }.items():
        yield f"`venule {name}`".replace("``", ""), *(command(line.format(n=n, data=fingers(n))) for n in (500, 2000))


def samples() -> Rows:
    """10 samples an identity | 100 samples"""
    probe, *images = sorted(fingers(101, 101).glob("0*/*.png"))
    galleries = {size: venule.Gallery.create(f"samples-{size}.db") for size in (10, 100)}
    for gallery in galleries.values():
        gallery.import_dataset(fingers(4), allow_inconsistent=True)
        gallery.remove("0001")
    for name, step, repeats in (
        ("enroll", lambda gallery, size: gallery.enroll("ana", images[: size - 1]), 1),
        ("enroll`, one more`", lambda gallery, size: gallery.enroll("ana", images[size - 1]), 1),
        ("verify", lambda gallery, _: gallery.verify("ana", probe), 3),
        ("identify", lambda gallery, _: gallery.identify(probe), 3),
        ("remove", lambda gallery, _: gallery.remove("ana"), 1),
    ):
        cells = (call(partial(step, gallery, size), repeats) for size, gallery in galleries.items())
        yield f"`Gallery.{name}`".replace("``", ""), *cells
    for name, rest in {"enroll": "ana {all}", "verify": "ana {probe}", "identify": "{probe}"}.items():
        words = {size: rest.format(all=" ".join(map(str, images[:size])), probe=probe) for size in galleries}
        yield f"`venule {name}`", *(command(f"{name} samples-{size}.db {words[size]}") for size in galleries)


def others() -> Rows:
    """Usual | Ten times as much"""
    yield "`venule --help`", command("--help"), ""
    yield "`venule demo`", command("demo"), ""
    yield (
        "`venule synthesize`, 30 frames",
        *(command(f"synthesize s{n} --site finger --identities {n}") for n in (5, 50)),
    )
    pixels = cv2.imread(frame("palm", USUAL), 0)
    video = cv2.VideoWriter("visit.avi", cv2.VideoWriter.fourcc(*"MJPG"), 10, USUAL[::-1], isColor=False)
    for _ in range(50):
        video.write(pixels)
    video.release()
    command(f"enroll door.db ana {frame('palm', USUAL, sitting=1)} --site palm")
    for line in ("identify door.db", "verify door.db ana", "collect set ana --site palm --session 1 --samples 1"):
        yield f"`venule capture {line.split()[0]}`, 4 s of video", command(f"capture {line} --source visit.avi"), ""
    for line in ("create door.db front", "list door.db", "revoke door.db front"):
        yield f"`venule keys {line.split()[0]}`", command(f"keys {line}"), ""
    recognizer = venule.Recognizer("finger")
    templates = list(recognizer.encode_many(sorted(fingers(101, 101).glob("0*/*.png"))))[:100]
    yield "`scores`, 1,000 pairs", *(call(partial(recognizer.scores, templates[:n], templates)) for n in (10, 100))
    yield "`Template` to and from bytes", call(lambda: venule.Template.from_bytes(templates[0].to_bytes())), ""


def kernels() -> Rows:
    """This CPU | `NUMBA_CPU_NAME=generic`"""
    for site in ("finger", "palm"):
        if not (folder := Path(f"../kernels-{site}")).exists():
            Studio(site, SEED).write(folder, identities=10, samples=4)
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(Path("../generic-kernels").resolve())}
    here, there = (
        np.load(io.BytesIO(subprocess.check_output([sys.executable, SCRIPT, "--kernels"], env=os.environ | settings)))
        for settings in ({}, generic)
    )
    for site in ("finger", "palm"):
        yield f"Encoding a {site}", *(f"{run[f'{site}-times'][0] * 1e3:.1f} ms" for run in (here, there))
        yield f"Comparing two {site}s", *(f"{run[f'{site}-times'][1] * 1e6:.1f} µs" for run in (here, there))
        yield f"Largest change in 1,600 {site} scores", "", f"{np.abs(here[site] - there[site]).max():g}"


def report_kernels() -> None:
    """What `kernels` runs under each setting."""
    results = {}
    for site in ("finger", "palm"):
        recognizer, paths, times = venule.Recognizer(site), sorted(Path(f"../kernels-{site}").glob("0*/*.png")), []
        for _ in range(3):
            start = time.process_time()
            templates = [recognizer.encode(path) for path in paths]
            middle = time.process_time()
            results[site] = recognizer.scores(templates, templates)
            times.append(((middle - start) / len(paths), (time.process_time() - middle) / len(paths) ** 2))
        results[f"{site}-times"] = np.min(times, axis=0)
    np.savez(content := io.BytesIO(), **results)
    sys.stdout.buffer.write(content.getvalue())


def cores() -> Rows:
    """Images a second, by the clock | Times one core's"""
    recognizer, paths = venule.Recognizer("finger"), sorted(fingers(2000).glob("0*/*.png"))
    recognizer.encode(paths[0])
    rates, templates = [], []
    # Bytes are never sent to worker processes, so they show what threads do alone.
    for name, threads, images in (
        ("one core", "1", paths[:500]),
        ("every core, threads alone", "", [path.read_bytes() for path in paths[:500]]),
        ("every core, 500 files", "", paths[:500]),
        ("every core, 6,000 files", "", paths * 3),
    ):
        os.environ["VENULE_THREADS"], start = threads, time.perf_counter()
        templates.append(list(recognizer.encode_many(images))[:500])
        rates.append(len(images) / (time.perf_counter() - start))
        if templates[-1] != templates[0]:
            raise SystemExit(f"the templates differ on {name}")
        yield f"`encode_many`, {name}", f"{rates[-1]:.0f}", f"{rates[-1] / rates[0]:.2f}"
    os.environ["VENULE_THREADS"] = "1"


def main(work: str, *names: str) -> None:
    parts = {part.__name__: part for part in (frames, routes, folders, growth, samples, others, kernels, cores)}
    shutil.rmtree(scratch := Path(work, "interfaces-scratch").resolve(), ignore_errors=True)
    scratch.mkdir(parents=True)
    os.chdir(scratch)
    os.environ.update(VENULE_THREADS="1", VENULE_PASSPHRASE=PASSPHRASE, XDG_CONFIG_HOME=str(scratch))
    for name in names or parts:
        print(f"\n| | {parts[name].__doc__} |\n|---|---|---|")
        for row in parts[name]():
            print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    if sys.argv[1:] == ["--kernels"]:
        report_kernels()
    elif sys.argv[1:] and not sys.argv[1].startswith("-"):
        main(*sys.argv[1:])
    else:
        sys.exit(__doc__)
