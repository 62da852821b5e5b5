"""Record what a released Venule stores and decides, from synthetic images, for `test_released.py` to check.

Run it once for each release, with that release on the path:

    PYTHONPATH=RELEASE/src python tests/released/record.py tests/released/VERSION
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import sqlalchemy as sql
from PIL import Image
from sqlalchemy.dialects import postgresql

import venule
from venule.datasets.synthetic import Studio
from venule.gallery import schema
from venule.server.api_keys import ApiKeys
from venule.server.audit import AuditLog
from venule.server.roles import Role

PASSPHRASE = "a released backup"
# name: site, model, cropped, keep_regions
GALLERIES = {
    "finger": ("finger", None, False, True),
    "palm": ("palm", None, False, True),
    "dorsal": ("dorsal", None, False, True),
    "wrist": ("wrist", None, False, False),
    "cropped": ("finger", None, True, False),
    "calibrated": ("finger", "calibrated.onnx", False, True),
    "paper": ("finger", "paper.onnx", True, True),
    "baseline": ("palm", "lbp", False, True),
}
METHODS = ["filter-bits", "maximum-curvature", "repeated-line-tracking", "wide-line", "lbp", "rootsift"]


def draw_images():
    """ana and ben enrol their first two images and probe with the third. cy is a stranger."""
    for site in ("finger", "palm", "dorsal", "wrist"):
        studio = Studio(site, seed=6, difficulty=0)
        for identity, (name, count) in enumerate({"ana": 3, "ben": 3, "cy": 1}.items()):
            for number, image in enumerate(studio.images(identity, count)):
                Image.fromarray(image).save(f"images/{site}-{name}-{number}.jpg", quality=85)
                if site == "finger":
                    crop = np.uint8(255 * venule.Recognizer().region(image).pixels)
                    Image.fromarray(crop).save(f"images/cropped-{name}-{number}.jpg", quality=90)


def make_models(scratch):
    def run(*arguments):
        subprocess.run([sys.executable, "-m", "venule", *map(str, arguments), "--site", "finger"], check=True)

    data = Studio("finger", seed=6, difficulty=0).write(scratch / "frames", 44, 4).parent
    others = [data, "--exclude", "000[123]"]
    run("calibrate", *others, "--out", scratch / "calibrated.onnx")
    run("train", *others, "--recipe", "msfbf-light", "--epochs", 12, "--out", scratch / "paper.onnx")
    steps = ["--epochs", 1, "--set", "schedule.steps=8", "--set", "schedule.learning_rate=0.0002"]
    run("train", *others, "--recipe", "fine-tune", *steps, "--out", scratch / "tuned.onnx")
    for name in ("calibrated.onnx", "paper.onnx", "tuned.onnx"):
        Path(name).write_bytes((scratch / name).read_bytes())


def make_gallery(name, site, model, cropped, keep_regions):
    kind, facts = "cropped" if cropped else site, {}
    with venule.Gallery.create(f"{name}.sqlite", site, model=model, cropped=cropped, keep_regions=keep_regions) as g:
        for person in ("ana", "ben"):
            images = [f"images/{kind}-{person}-{number}.jpg" for number in (0, 1)]
            g.enroll(f"{person}/left", images, person, allow_inconsistent=True, allow_duplicate=True)
        if name == "finger":
            key = ApiKeys(g.store).create("front door", Role.ADMIN)
            log = AuditLog(g.store)
            log.record("verify", "match", "ana/left", key, "192.0.2.1")
            log.flush()
            g.backup("finger.backup", PASSPHRASE)
            facts["api_key"] = key.key
        probes = [f"images/{kind}-{probe}.jpg" for probe in ("ana-2", "ben-2", "cy-0")]
        facts["named"] = {probe: g.identify(probe).identity for probe in probes}
        facts["verified_as_ana"] = {probe: g.verify("ana/left", probe).match for probe in probes}
        return facts | {"encoder": g.info().encoder}


def make_templates(site, model):
    """Two of ana's and one of ben's. The first one's region shows whether the model still gives the same code."""
    recognizer, name = venule.Recognizer(site, model), f"{site}-{(model or 'default').removesuffix('.onnx')}"
    regions = [recognizer.region(f"images/{site}-{image}.jpg") for image in ("ana-0", "ana-1", "ben-0")]
    templates = [recognizer.encode(region) for region in regions]
    Path(f"templates/{site}.region").write_bytes(regions[0].to_bytes())
    for number, template in enumerate(templates):
        Path(f"templates/{name}-{number}.template").write_bytes(template.to_bytes())
    return name, {"site": site, "model": model, "scores": recognizer.scores(templates[:1], templates[1:])[0].tolist()}


def postgres_tables():
    statements = []
    for table in schema.tables.sorted_tables:
        statements += [sql.schema.CreateTable(table), *map(sql.schema.CreateIndex, table.indexes)]
    return "".join(f"{str(statement.compile(dialect=postgresql.dialect())).strip()};\n" for statement in statements)


if __name__ == "__main__":
    for part in ("images", "templates"):
        Path(sys.argv[1], part).mkdir(parents=True)
    os.chdir(sys.argv[1])
    os.environ["VENULE_KEY_FILE"] = "test.key"
    draw_images()
    with tempfile.TemporaryDirectory() as folder:
        make_models(Path(folder))
    encoders = [(site, None) for site in ("finger", "palm", "dorsal", "wrist")]
    encoders += [("finger", model) for model in ("calibrated.onnx", "paper.onnx", "tuned.onnx")]
    encoders += [(site, method) for site in ("finger", "palm") for method in METHODS]
    recorded = {
        "passphrase": PASSPHRASE,
        "galleries": {name: make_gallery(name, *settings) for name, settings in GALLERIES.items()},
        "templates": dict(make_templates(*encoder) for encoder in encoders),
    }
    Path("recorded.json").write_text(json.dumps(recorded, indent=1) + "\n")
    Path("postgres.sql").write_text(postgres_tables())
