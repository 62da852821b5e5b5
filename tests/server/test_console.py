"""The console in Chromium. Set VENULE_SCREENSHOTS to a folder to keep a picture of each step."""

import os
import shutil
from itertools import groupby
from pathlib import Path

import numpy as np
import pytest

from venule.datasets.synthetic.videos import Film, trembling

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)

MARKUP = '<img src=x onerror=alert(1)>/"o\'neil"'


@pytest.fixture(scope="module")
def camera(tmp_path_factory):
    """Chromium's options for a camera at which the second finger is shown and lifted, in two sittings, for ever."""
    video, path = tmp_path_factory.mktemp("camera") / "finger.y4m", trembling(np.random.default_rng(0))
    with video.open("wb") as file:
        file.write(b"YUV4MPEG2 W320 H240 F10:1 Ip A1:1 C420jpeg\n")
        for sitting in range(2):
            film = Film("finger", seed=6, difficulty=0, identity=1, sitting=sitting, shape=(240, 320))
            for frame, _ in film.play(lambda time: path(time) if time < 5.5 else None, 6.7, rate=10):
                file.write(b"FRAME\n" + frame.tobytes() + b"\x80" * (frame.size // 2))
    fakes = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    return [*fakes, f"--use-file-for-fake-video-capture={video}"]


@pytest.fixture(scope="module")
def browser(camera):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=camera)


class Console:
    def __init__(self, page):
        self.page = page
        self.shown = page.locator("section:visible")
        self.banner = page.locator(".banner:visible")

    def sign_in(self, key):
        self.page.get_by_label("API key").fill(key)
        self.press("Sign in")

    def open(self, name):
        self.page.get_by_role("link", name=name).click()
        expect(self.shown.locator("h1")).to_have_text(name)

    def choose(self, *images, picker=0):
        files = [{"name": f"frame-{n}.png", "mimeType": "image/png", "buffer": png} for n, png in enumerate(images, 1)]
        self.shown.locator("input[type=file]").nth(picker).set_input_files(files)

    def fill(self, label, text):
        self.shown.get_by_label(label).fill(text)

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def row(self, text):
        return self.shown.get_by_role("row").filter(has_text=text)

    def pictures(self):
        return self.shown.locator(".picture img").evaluate_all("images => images.filter(i => i.naturalWidth).length")

    def snap(self, name):
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        if folder := os.environ.get("VENULE_SCREENSHOTS"):
            self.page.screenshot(path=Path(folder, f"{name}.png"), full_page=True)


@pytest.fixture
def console(browser, admin):
    page, trouble = browser.new_page(viewport={"width": 1280, "height": 800}), []
    own = (admin.url, "data:", "blob:")
    page.on("request", lambda request: request.url.startswith(own) or trouble.append(request.url))
    page.on("console", lambda message: "a status of 4" in message.text or trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else trouble.append(dialog))
    page.goto(admin.url)
    yield Console(page)
    page.close()
    assert not trouble


def test_an_administrator_enrols_recognises_and_removes(console, admin, fingers, png):
    console.sign_in("guess")
    expect(console.banner).to_contain_text("wrong-key")
    console.snap("sign-in")
    console.sign_in(admin.key)

    console.open("Enrol")
    console.choose(*fingers[1][:2])
    console.fill("Identity", MARKUP)
    console.press("Enrol")
    expect(console.banner).to_contain_text(f"Enrolled {MARKUP}")
    expect(console.page.locator("#about")).to_have_text("Raw finger images 2 identities")
    assert console.pictures() == 2
    console.choose(fingers[0][2])
    console.fill("Identity", "twin")
    console.press("Enrol")
    expect(console.banner).to_contain_text("already enrolled as 'ana'")
    console.snap("enrol-refused")
    console.press("Enrol anyway")
    expect(console.banner).to_contain_text("Enrolled twin")

    console.open("Recognise")
    console.choose(fingers[1][2])
    console.press("Identify")
    expect(console.banner).to_contain_text(f"Match: {MARKUP}")
    expect(console.shown.locator("tbody tr")).to_have_count(3)
    console.snap("identify")
    console.fill("Claimed identity", "ana")
    console.press("Verify")
    expect(console.banner).to_contain_text("No match")
    console.choose(png(np.random.default_rng(0).integers(256, size=(240, 320), dtype=np.uint8)))
    console.press("Verify")
    expect(console.banner).to_contain_text("Refused: noise")
    assert console.pictures() == 1

    console.open("Compare")
    console.choose(fingers[0][0])
    console.choose(fingers[0][1], picker=1)
    console.press("Compare")
    expect(console.banner.locator("h2")).to_have_text("Match")
    assert console.pictures() == 1
    console.snap("compare")

    console.open("Identities")
    console.row(MARKUP).get_by_role("button", name="Remove").click()
    expect(console.banner).to_contain_text(MARKUP)
    assert [entry["identity"] for entry in admin.get("/v1/identities").json()["identities"]] == ["ana", "twin"]
    console.snap("identities")

    console.open("Audit log")
    expect(console.row("remove")).to_contain_text(MARKUP)
    console.page.emulate_media(color_scheme="dark")
    console.snap("audit-dark")


def test_a_key_is_made_used_and_revoked(console, admin, fingers):
    console.sign_in(admin.key)
    console.open("API keys")
    expect(console.row("first admin")).to_be_visible()
    for name in ("spare", MARKUP):
        console.fill("Name", name)
        console.press("Create key")
        expect(console.banner).to_contain_text(f"Created {name}")
    door = admin.holding(console.banner.locator("code").inner_text())
    console.snap("keys")
    console.row("spare").get_by_role("button", name="Revoke").click()
    expect(console.row("spare")).to_contain_text("revoked")

    console.press("Sign out")
    console.page.set_viewport_size({"width": 390, "height": 760})
    console.sign_in(door.key)
    expect(console.page.get_by_role("link")).to_have_text(["Recognise"])
    console.choose(fingers[0][2])
    console.press("Identify")
    expect(console.banner).to_have_text("Match: ana")
    console.snap("terminal-phone")
    admin.delete(f"/v1/keys/{door.get('/v1/me').json()['key']['id']}")
    console.press("Identify")
    expect(console.page.locator("#sign-in")).to_contain_text("This key was revoked")


def test_the_camera_is_guided_through_to_enrolment(console, admin, fingers):
    console.sign_in(admin.key)
    console.open("Enrol")
    console.press("Use the camera")
    guide, samples = console.shown.locator("guided-camera"), console.shown.locator(".sample")
    guide.evaluate("""guide => {
        window.lights = [];
        new MutationObserver(() => lights.push(guide.dataset.light)).observe(guide, { attributes: true });
    }""")
    expect(samples).to_have_count(1)
    expect(guide).to_have_attribute("data-light", "red")
    console.snap("capture")
    expect(samples).to_have_count(2)
    assert "red amber green off red" in " ".join(light for light, _ in groupby(console.page.evaluate("lights")))

    guide.locator("video").evaluate("video => video.srcObject.getTracks()[0].stop()")  # as if it were unplugged
    expect(console.banner).to_contain_text("camera-lost")
    expect(samples).to_have_count(2)
    console.fill("Identity", "bo")
    console.press("Enrol")
    expect(console.banner).to_contain_text("It now has 2 samples")
    assert admin.post("/v1/identify", image=fingers[1][2]).json()["identity"] == "bo"

    console.open("Recognise")
    console.page.evaluate(
        "void (navigator.mediaDevices.getUserMedia = () => Promise.reject({ name: 'NotFoundError' }))"
    )
    console.press("Use the camera")
    expect(console.banner).to_contain_text("No camera is connected")
