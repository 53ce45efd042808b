"""A live panel: controls above, then a picture, then what it says in words."""

import itertools
import math
import os
from collections.abc import Callable, Mapping, Sequence
from time import perf_counter
from typing import Any, NamedTuple

import ipywidgets as widgets

from toolkit.formats.saving import check_target, save_page
from toolkit.formats.text.files import StrPath
from toolkit.model.errors import InputError, unknown
from toolkit.views.charts.picture import Picture
from toolkit.views.display import show_both
from toolkit.views.report import Report, escaped
from toolkit.widgets.canvas import Canvas, canvas_state
from toolkit.widgets.controls import choices_of
from toolkit.widgets.saved import Saved, page, saved_panel

SLOW = 0.5  # seconds; a slower panel redraws when a slider is let go, not all along the drag
NOTICEABLE = 0.15  # a quicker one would only flicker if it said that it is working
MAX_SETTINGS = 100_000
SESSION = "JPY_SESSION_NAME"  # Jupyter's server sets it for a notebook's kernel
# Its style hides the output before it, where that is a widget which has lost its kernel.
_STILL = (
    "<style>.jp-OutputArea-child:has(+ * .toolkit-still):not(:has(.toolkit-panel))"
    "{{display:none}}</style>"
    "<div class='toolkit-still {}'><i>Run this cell to move its controls.</i>{}</div>"
)


class Frame(NamedTuple):
    """What a panel shows for one setting of its controls."""

    value: Any
    picture: Picture | None
    report: Report

    def __repr__(self) -> str:
        return self.report.text() or repr(self.picture)

    def _ipython_display_(self) -> None:
        show_both(self.report, self.picture)


class Panel(widgets.VBox):  # type: ignore[misc]
    """What `explore`, `playground` and `scrub` return. `controls` holds its widgets by name.

    >>> import toolkit
    >>> panel = toolkit.explore(toolkit.example("two-jobs").with_min_member, min_member=range(1, 5))
    >>> panel.set(min_member=4).value.gangs["running"].tolist()
    [4, 0]
    """

    def __init__(
        self,
        draw: Callable[..., Frame],
        controls: Mapping[str, Any],
        extras: Sequence[Any] = (),
        after: Sequence[Any] = (),
        chief: Sequence[str] | None = None,
    ) -> None:
        """The `chief` controls are those that a saved panel keeps; by default, all."""
        self.controls, self._draw = dict(controls), draw
        self._chief = list(controls if chief is None else chief)
        self._canvas, self._error = Canvas(), widgets.HTML()
        self._frame: Frame | None = None
        self._busy, self._took = False, 0.0
        row = widgets.HBox([*extras, *controls.values(), *after], layout={"flex_flow": "row wrap"})
        super().__init__([row, self._error, self._canvas])
        self.add_class("toolkit-panel")
        for control in controls.values():
            control.observe(self._update, "value")
        self._update()

    @property
    def value(self) -> Any:
        """What is on show: usually a `Result`."""
        return self._frame.value if self._frame else None

    def set(self, **values: Any) -> Frame:
        """Move controls, as a hand would. Returns a still of the panel, with its `value`."""
        for name, value in values.items():
            options = [own for _, own in getattr(self._control(name), "_options_full", ())]
            if options and value not in options:
                raise InputError(f"{name}: {value!r} is not among {options!r:.200}")
        self._busy = True
        try:
            for name, value in values.items():
                self.controls[name].value = value
        finally:
            self._busy = False
        self._update()
        assert self._frame is not None
        return self._frame

    def settings(self) -> list[dict[str, Any]]:
        """Every way in which its controls can stand, to check a claim over all of them.

        >>> import toolkit
        >>> toolkit.explore(lambda n: str(n), n=range(1, 3)).settings()
        [{'n': 1}, {'n': 2}]
        """
        values = [[v for _, v in choices_of(own)] or [own.value] for own in self.controls.values()]
        if (count := math.prod(map(len, values))) > MAX_SETTINGS:
            raise InputError(f"it has {count:,} settings, and the limit is {MAX_SETTINGS:,}")
        return [dict(zip(self.controls, chosen)) for chosen in itertools.product(*values)]

    def save(
        self, path: StrPath, controls: Sequence[str] | None = None, *, overwrite: bool = False
    ) -> None:
        """Write one HTML page in which the `controls` still move, with no kernel and no network.

        It holds about 1,000 states at most, so later controls are thinned or left out. It replaces
        a file only where `Scenario.save` would.

        >>> import os, tempfile, toolkit
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     toolkit.playground().save(f"{folder}/gangs.html", ["min_member"])
        ...     os.listdir(folder)
        ['gangs.html']
        """
        from plotly.offline import get_plotlyjs

        check_target(path, overwrite=overwrite)
        saved = self.saved(controls)
        save_page(page(title="toolkit", saved=saved, plotly=get_plotlyjs()), path)

    def saved(self, controls: Sequence[str] | None = None) -> Saved:
        """For the rest of the package."""
        names = [controls] if isinstance(controls, str) else controls or self._chief
        for name in names:
            self._control(name)
        self._busy = True
        try:
            return saved_panel(self.controls, names, self._look)
        finally:
            self._busy = False

    def _control(self, name: str) -> Any:
        if name not in self.controls:
            raise unknown("control", name, self.controls)
        return self.controls[name]

    def _drawn(self) -> Frame:
        return self._draw(**{name: control.value for name, control in self.controls.items()})

    def _look(self) -> dict[str, str]:
        try:
            _, picture, report = self._drawn()
        except Exception as error:  # as the live panel would show it
            picture, report = None, Report(f"{type(error).__name__}: {error}")
        return canvas_state(picture, report)

    def refresh(self) -> None:
        """Draw it again, as its controls stand."""
        self._update()

    def _update(self, change: Any = None) -> None:
        if self._busy:
            return
        is_drag = change and isinstance(change.owner, widgets.SelectionSlider)
        self._canvas.working = self._took > NOTICEABLE or not is_drag
        self._busy, began = True, perf_counter()
        try:
            frame = self._drawn()
        except Exception as error:
            # Jupyter shows nothing of an exception in a callback, so the panel does.
            style = "color:var(--jp-error-color1,#d32f2f);white-space:pre-wrap"
            text = escaped(f"{type(error).__name__}: {error}")
            self._error.value = (
                f"<div role='alert' class='mathjax_ignore' style='{style}'>{text}</div>"
            )
            self._frame = None
            self._canvas.show(None, Report(""))
            raise
        finally:
            self._busy = False
        self._frame, self._error.value = frame, ""
        self._canvas.show(frame.picture, frame.report)
        self._took = perf_counter() - began
        if self._took > SLOW and change is not None:
            for control in self.controls.values():
                if hasattr(control, "continuous_update"):
                    control.continuous_update = False

    def __repr__(self) -> str:
        return repr(self._frame)

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, Any]:
        """With a still of the picture, for readers who have no kernel."""
        picture = self._frame.picture if self._frame else None
        still = picture._repr_mimebundle_() if picture else {}
        return {**still, **super()._repr_mimebundle_(**kwargs), "text/plain": repr(self)}

    def _ipython_display_(self) -> None:
        """JupyterLab saves a widget but not its state, so there a hidden still follows it."""
        from IPython import display

        publish: Any = display.publish_display_data
        if not (self._frame and os.environ.get(SESSION)):
            publish(self._repr_mimebundle_())
            return
        _, picture, report = self._frame
        publish({**super()._repr_mimebundle_(), "text/plain": "A panel:"})
        words = _STILL.format("drawn" if picture else "", report.html())
        publish({"text/html": words, "text/plain": report.text()})
        if picture:
            publish(picture._repr_mimebundle_())
