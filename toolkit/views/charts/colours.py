"""Colours that colour-blind readers can tell apart, on the light theme and the dark."""

import zlib
from collections.abc import Iterable

# Six of Okabe and Ito's, and two of Paul Tol's.
BLUE, ORANGE, GREEN, VERMILION, WINE = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#882255"
PALETTE = (BLUE, ORANGE, GREEN, "#CC79A7", "#56B4E9", VERMILION, "#999933", WINE)
NO_GANG, FREE, CLEAR = "#9A9A9A", "rgba(128,128,128,0.16)", "rgba(0,0,0,0)"
INK, SEAM = "#7A7A7A", "rgba(255,255,255,0.7)"
HEAT = ("#DEEBF7", "#9ECAE1", "#6BAED6", "#3182BD", "#08519C")


def translucent(colour: str, opacity: float) -> str:
    red, green, blue = (int(colour[i : i + 2], 16) for i in (1, 3, 5))
    return f"rgba({red},{green},{blue},{opacity})"


def ink_on(fill: str) -> str:
    if fill not in (*PALETTE, NO_GANG):
        return INK
    return "#fff" if fill in (BLUE, WINE) else "#111"


class Colours:
    """A gang's colour follows from its name, and shifts only to avoid another gang's."""

    def __init__(self, gangs: Iterable[str]) -> None:
        self._taken: dict[str, str] = {}
        for gang in gangs:
            self(gang)

    def __call__(self, gang: str | None) -> str:
        if gang is None:
            return NO_GANG
        if gang not in self._taken:
            first = zlib.crc32(gang.encode(errors="replace")) % len(PALETTE)
            choices = PALETTE[first:] + PALETTE[:first]
            used = self._taken.values() if len(self._taken) < len(PALETTE) else ()
            self._taken[gang] = next(colour for colour in choices if colour not in used)
        return self._taken[gang]
