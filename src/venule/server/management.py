"""The routes that look after identities, keys and the server."""

import unicodedata
from typing import Annotated

from fastapi import Form, Query, Request, Response
from fastapi.responses import JSONResponse, PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from venule.gallery.names import checked_name, checked_subject
from venule.server.api_keys import ApiKey, NewKey
from venule.server.guard import Call, CurrentCall, router_for
from venule.server.replies import Events, Identities, Keys, Me, Removal, Summary
from venule.server.roles import Role
from venule.sites import Site

Limit = Annotated[int, Query(ge=1, le=1000)]

everyone, monitors, admins = router_for(*Role), router_for(Role.MONITOR), router_for()


@everyone.get("/v1/me")
async def me(call: CurrentCall) -> Me:
    """The caller's key, and the kind of image that the gallery takes."""
    about = await call.service.run(call.service.gallery.info)
    return Me(call.key, Site(about.site), about.cropped)


@everyone.get("/openapi.json", include_in_schema=False)
async def openapi(request: Request) -> Response:
    return JSONResponse(request.app.openapi())


@monitors.get("/metrics", response_class=Response, responses={200: {"content": {PlainTextResponse.media_type: {}}}})
async def metrics(call: CurrentCall) -> Response:
    """Prometheus metrics, summed over this server's workers."""
    service = call.service
    text = await service.run(lambda: service.metrics.text(service.gallery.info()))
    return Response(text, media_type=CONTENT_TYPE_LATEST)


@admins.get("/v1/gallery")
async def gallery(call: CurrentCall) -> Summary:
    """The gallery's model and size, the server's error rates, and what is wrong with each camera."""
    return await _summary(call)


@admins.post("/v1/gallery/upgrade")
async def upgrade(call: CurrentCall, drop_calibration: Annotated[bool, Form()] = False) -> Summary:
    """Move to this Venule's default model. A calibration of your own stays, and with it the model that it fits."""
    await call.service.run(lambda: call.service.gallery.upgrade(drop_calibration=drop_calibration))
    return await _summary(call)


async def _summary(call: Call) -> Summary:
    about, settings = await call.service.run(call.service.gallery.info), call.service.settings
    return Summary(
        about.model, about.encoder, about.identities, about.samples, settings.fmr, settings.fpir, about.cameras
    )


@admins.get("/v1/identities")
async def list_identities(
    call: CurrentCall,
    subject: Annotated[str | None, Query(description="Only this person's.")] = None,
    search: Annotated[str, Query(description="A part of the name or subject, in any case.")] = "",
    offset: Annotated[int, Query(ge=0)] = 0,
    limit: Limit = 100,
) -> Identities:
    """A page of the identities, in the order of their names."""
    call.target = checked_subject(subject)
    wanted = unicodedata.normalize("NFC", search).casefold()

    def select() -> Identities:
        entries = call.service.gallery.entries(subject)
        found = [entry for entry in entries if wanted in f"{entry.identity}\n{entry.subject or ''}".casefold()]
        return Identities(len(found), found[offset : offset + limit])

    return await call.service.run(select)


@admins.delete("/v1/identities")
async def remove(call: CurrentCall, identity: str | None = None, subject: str | None = None) -> Removal:
    """Erase one identity, or all of a subject's. Give one of the two."""
    call.target = checked_subject(subject) if identity is None else checked_name(identity)
    removed = await call.service.run(lambda: call.service.gallery.remove(identity, subject=subject))
    call.target = ", ".join(removed)
    return Removal(removed)


@admins.get("/v1/keys")
async def list_keys(call: CurrentCall) -> Keys:
    """Every API key, revoked ones too, without its secret."""
    return Keys(await call.service.run(call.service.keys.all))


@admins.post("/v1/keys", status_code=201)
async def create_key(
    call: CurrentCall, name: Annotated[str, Form()], role: Annotated[Role, Form()] = Role.TERMINAL
) -> NewKey:
    """Make an API key. This answer is the only copy of `key`."""
    call.target = checked_name(name, "a key")
    return await call.service.run(lambda: call.service.keys.create(name, role))


@admins.delete("/v1/keys/{key_id}")
async def revoke_key(call: CurrentCall, key_id: str) -> ApiKey:
    """Revoke an API key, at once and for good."""
    key = await call.service.run(lambda: call.service.keys.revoke(key_id))
    call.target = key.name
    return key


@admins.get("/v1/audit")
async def audit(
    call: CurrentCall,
    before: Annotated[int | None, Query(ge=1, le=2**53, description="Only events with lower numbers.")] = None,
    limit: Limit = 100,
) -> Events:
    """A page of the audit log, newest first."""
    return Events(await call.service.run(lambda: call.service.audit.latest(limit, before)))
