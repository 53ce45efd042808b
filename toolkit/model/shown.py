"""How a value shows itself: by asking for its view only when someone looks."""

from types import ModuleType


def _display() -> ModuleType:
    from toolkit.views import display

    return display


class Shown:
    """Gives a class the text and the notebook output that `toolkit.views` has for it."""

    def __repr__(self) -> str:
        return str(_display().report(self).text())

    def _repr_html_(self) -> str:
        return str(_display().report(self).html())

    def _ipython_display_(self) -> None:
        _display().show(self)
