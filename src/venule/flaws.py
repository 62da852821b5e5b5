"""What can be wrong with an image that is still usable, and what to do about it."""

from enum import StrEnum


class Flaw(StrEnum):
    """What lowers a region's quality most."""

    OUT_OF_FOCUS = "out-of-focus"
    NOISY = "noisy"
    TOO_DARK = "too-dark"
    TOO_BRIGHT = "too-bright"
    COVERED = "covered"
    NOT_SKIN = "not-skin"
    MISPLACED = "misplaced"

    @property
    def advice(self) -> str:
        """The cause, and what to do about it."""
        return _ADVICE[self]


_ADVICE = {
    Flaw.OUT_OF_FOCUS: "the image is blurred; focus the lens, clean the glass and hold still",
    Flaw.NOISY: "veins hardly stand out from the noise; use more near-infrared light and less gain",
    Flaw.TOO_DARK: "the skin is too dark; add light or raise the exposure",
    Flaw.TOO_BRIGHT: "much of the skin is burnt out; dim the light or lower the exposure",
    Flaw.COVERED: "much of the skin is hidden; take off rings and plasters, and keep glare and text off it",
    Flaw.NOT_SKIN: "the pattern is too regular for veins; show bare skin, and do not compress the image heavily",
    Flaw.MISPLACED: "the region may lie on the wrong part; show the finger or hand whole, in the middle of the frame",
}
