"""The routes that take images."""

import base64
import io
from contextlib import suppress
from typing import Annotated, Any

from fastapi import File, Form, UploadFile
from PIL import Image

from venule.decision import Decision, threshold_for
from venule.drawing import draw_comparison, draw_stages
from venule.errors import Reason, Refusal, UnusableImage
from venule.gallery import Entry, Identification, NotEnrolled
from venule.gallery.admission import check_quality
from venule.gallery.names import checked_name
from venule.images import FORMATS
from venule.recognizer import Recognizer
from venule.regions import Region
from venule.server.guard import Call, CurrentCall, router_for
from venule.server.problems import Problem
from venule.server.replies import Comparison, Error, Inspection, Verdict
from venule.server.roles import Role

MAX_MEGAPIXELS = 16  # lower than the library's limit, since several images are decoded at once
MAX_SAMPLES = 20  # a request

Name = Annotated[str, Form(description="One finger or hand, such as `ana/left-index`.")]
Rate = Annotated[float | None, Form(gt=0, lt=1, description="Replaces the server's rate. Administrators only.")]
Camera = Annotated[
    str | None, Form(description="Which camera took it. Administrators only: a terminal's camera is its key's name.")
]
Flag = Annotated[bool, Form()]

terminals, admins = router_for(Role.TERMINAL), router_for()


@terminals.post("/v1/verify", response_model_exclude_unset=True)
async def verify(
    call: CurrentCall, identity: Name, image: UploadFile, fmr: Rate = None, camera: Camera = None
) -> Verdict:
    """Whether the image shows this identity. To a terminal, a name that is not enrolled is simply no match."""
    service, name = call.service, checked_name(identity)
    call.target = name
    rate, camera = _rate(call, fmr, service.settings.fmr), _camera(call, camera)

    def decide() -> Decision:
        # A name that is not enrolled costs the same steps, so that neither refusals nor timing tell who is.
        region = service.gallery.recognizer.region(read_upload(image))
        try:
            decision = service.gallery.verify(name, region, rate, camera=camera)
        except NotEnrolled:
            if call.is_admin:
                raise
            service.gallery.rehearse(region, camera=camera)
            decision, call.outcome = Decision(0, threshold_for(rate)), "not-enrolled"
        else:
            call.outcome = _outcome(decision.match)
        return decision

    decision = await service.run(lambda: service.throttle.attempt(call.key.id, name, decide))
    return _verdict(call, decision.match, name, score=decision.score, threshold=decision.threshold)


@terminals.post("/v1/identify", response_model_exclude_unset=True)
async def identify(
    call: CurrentCall,
    image: UploadFile,
    top: Annotated[int, Form(ge=1, le=100, description="How many candidates an administrator gets.")] = 5,
    fpir: Rate = None,
    camera: Camera = None,
) -> Verdict:
    """Who the image shows, if anyone."""
    service = call.service
    rate, camera = _rate(call, fpir, service.settings.fpir), _camera(call, camera)

    def search() -> Identification:
        return service.gallery.identify(read_upload(image), top, rate, camera=camera)

    # An administrator gains nothing by guessing, and searches for strangers before enrolling them.
    found = await service.run(search if call.is_admin else lambda: service.throttle.attempt(call.key.id, None, search))
    call.target, call.outcome = found.identity, _outcome(bool(found))
    details = {"score": found.score, "threshold": found.threshold, "candidates": found.candidates}
    return _verdict(call, bool(found), found.identity, **details)


@admins.post("/v1/enroll")
async def enroll(
    call: CurrentCall,
    identity: Name,
    image: Annotated[list[UploadFile], File(max_length=MAX_SAMPLES, description="Repeat it for each sample.")],
    subject: Annotated[str | None, Form(description="The person, so that one removal takes all of theirs.")] = None,
    camera: Camera = None,
    allow_poor: Flag = False,
    allow_inconsistent: Flag = False,
    allow_duplicate: Flag = False,
) -> Entry:
    """Add samples of one finger or hand to a new or known name, all or none. It is safe to repeat."""
    gallery = call.service.gallery
    call.target = checked_name(identity)
    allowed = {"allow_poor": allow_poor, "allow_inconsistent": allow_inconsistent, "allow_duplicate": allow_duplicate}
    return await call.service.run(
        lambda: gallery.enroll(identity, _regions(gallery.recognizer, image), subject, camera=camera, **allowed)
    )


@admins.post("/v1/compare")
async def compare(
    call: CurrentCall, a: UploadFile, b: UploadFile, fmr: Rate = None, picture: Flag = False
) -> Comparison:
    """Whether two images show the same finger or hand. With `picture`, their veins laid over each other."""

    def decide() -> Comparison:
        recognizer = call.service.gallery.recognizer
        first, second = regions = _regions(recognizer, [a, b])
        decision = recognizer.compare(first, second, _rate(call, fmr, call.service.settings.fmr))
        call.outcome = _outcome(decision.match)
        drawn = draw_comparison(recognizer, regions, f"Score {decision.score:.2f}") if picture else None
        return Comparison(match=decision.match, **vars(decision), picture=_data_url(drawn))

    return await call.service.run(decide)


@admins.post("/v1/inspect")
async def inspect(call: CurrentCall, image: UploadFile) -> Inspection:
    """Draw each stage of encoding an image, and say why if it is refused."""

    def examine() -> Inspection:
        recognizer = call.service.gallery.recognizer
        drawn, outcome = draw_stages(recognizer, read_upload(image))
        quality, flaw, refusal = None, None, None
        if isinstance(outcome, UnusableImage):
            refusal = Error(reason=outcome.reason, message=outcome.message)
        else:
            quality, flaw = outcome.quality, outcome.flaw
            try:
                check_quality(recognizer, outcome, "the image")
            except Refusal as poor:
                refusal = Error(reason=poor.reason, message=poor.message)
        return Inspection(quality=quality, flaw=flaw, refusal=refusal, picture=_data_url(drawn))

    return await call.service.run(examine)


def _rate(call: Call, asked: float | None, own: float) -> float:
    if asked is not None and not call.is_admin:
        # Not even a stricter one: trying one image at several thresholds would reveal its score.
        raise Problem(403, "forbidden", "a terminal's key may not set a threshold")
    return asked or own


def _camera(call: Call, asked: str | None) -> str | None:
    if call.is_admin:
        return asked
    if asked not in (None, call.key.name):  # or one terminal could teach the gallery about another's glass
        raise Problem(403, "forbidden", "a terminal's camera is the name of its key")
    return call.key.name


def _verdict(call: Call, match: bool, identity: str | None, **details: Any) -> Verdict:
    return Verdict(match=match, identity=identity, **(details if call.is_admin else {}))


def _outcome(match: bool) -> str:
    return "match" if match else "no-match"


def read_upload(upload: UploadFile) -> bytes:
    """The file's bytes, once its header shows that it is no bomb."""
    content, pixels = upload.file.read(), 0
    with suppress(Exception), Image.open(io.BytesIO(content), formats=FORMATS) as header:  # else the decoder says why
        pixels = header.width * header.height
    if pixels > MAX_MEGAPIXELS * 2**20:
        raise UnusableImage(Reason.TOO_LARGE, f"the image has over {MAX_MEGAPIXELS} megapixels")
    return content


def _regions(recognizer: Recognizer, uploads: list[UploadFile]) -> list[Region]:
    regions = []
    for position, upload in enumerate(uploads, 1):
        try:
            regions.append(recognizer.region(read_upload(upload)))
        except UnusableImage as error:
            raise UnusableImage(error.reason, f"sample {position}: {error.message}") from None
    return regions


def _data_url(picture: Image.Image | None) -> str | None:
    if picture is None:
        return None
    picture.save(content := io.BytesIO(), "PNG", compress_level=3)
    return f"data:image/png;base64,{base64.b64encode(content.getvalue()).decode()}"
