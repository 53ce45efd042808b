"""How a value shows itself: by asking for its view only when someone looks."""

import sys
from types import ModuleType


def _display() -> ModuleType:
    from toolkit.views import display

    return display


def for_stdout(text: str) -> str:
    """With whatever `print` could not encode spelled out."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


class Shown:
    """Gives a class the text and the notebook output that `toolkit.views` has for it."""

    def __repr__(self) -> str:
        return str(_display().report(self).text())

    def __str__(self) -> str:
        return for_stdout(repr(self))

    def _repr_html_(self) -> str:
        return str(_display().report(self).html())

    def _ipython_display_(self) -> None:
        _display().show(self)
