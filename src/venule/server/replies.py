"""The shapes of the answers, as OpenAPI describes them."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, Field

from venule.capture import Hint, Light
from venule.flaws import Flaw
from venule.gallery import CameraInfo, Candidate, Entry
from venule.server.api_keys import ApiKey
from venule.server.audit import Event
from venule.sites import Site

Picture = Annotated[str | None, Field(description="A PNG, as a data URL.")]


class Error(BaseModel):
    reason: str = Field(description="A fixed name, for programs.")
    message: str = Field(description="A sentence, for people.")


class Verdict(BaseModel):
    """A terminal gets `match` and `identity` alone."""

    match: bool
    identity: str | None = Field(description="The name that was claimed, or the one that was found.")
    score: float | None = None
    threshold: float | None = None
    candidates: list[Candidate] | None = None


class Comparison(BaseModel):
    match: bool
    score: float
    threshold: float
    picture: Picture


class Inspection(BaseModel):
    quality: float | None = Field(description="From 0 to 1, unless the image is unusable.")
    flaw: Flaw | None = Field(description="What lowers the quality most, if anything does by much.")
    refusal: Error | None = Field(description="Why enrolment would refuse the image on its own.")
    picture: Picture


class Advice(BaseModel):
    """Places are (x, y), as shares of the frame's width and height."""

    light: Light
    hint: Hint = Field(description="A fixed name, for programs.")
    message: str = Field(description="The hint, for people.")
    progress: float = Field(description="Of the hold, from 0 to 1.")
    box: list[list[float]] | None = Field(description="The four corners of what the tracker sees.")
    inner: list[float] = Field(description="The width and height of the inner guide, about the frame's centre.")
    outer: list[float]
    best: bool = Field(description="Keep this frame in place of the last that was kept.")
    taken: bool = Field(description="The frame that was kept is a sample.")
    obstacle: str = Field(description="What has most stood in the way of the next sample, for when you give up.")
    memory: str = Field(description="Send it with the next frame.")


@dataclass
class Me:
    key: ApiKey
    site: Site
    cropped: bool


@dataclass
class Summary:
    model: str
    encoder: str
    identities: int
    samples: int
    fmr: float
    fpir: float
    cameras: list[CameraInfo]


@dataclass
class Identities:
    total: int
    identities: list[Entry]


@dataclass
class Removal:
    removed: list[str]


@dataclass
class Keys:
    keys: list[ApiKey]


@dataclass
class Events:
    events: list[Event]


@dataclass
class Health:
    status: str
