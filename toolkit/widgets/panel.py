"""A live panel: controls above, then a picture, then what it says in words."""

from collections.abc import Callable, Mapping, Sequence
from time import perf_counter
from typing import Any, NamedTuple

import ipywidgets as widgets

from toolkit.model.errors import InputError, unknown
from toolkit.views.charts.picture import Picture
from toolkit.views.display import show_both
from toolkit.views.report import Report, escaped
from toolkit.widgets.canvas import Canvas

SLOW = 0.5  # seconds; a slower panel redraws when a slider is let go, not all along the drag
NOTICEABLE = 0.15  # a quicker one would only flicker if it said that it is working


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
    ) -> None:
        self.controls, self._draw = dict(controls), draw
        self._canvas, self._error = Canvas(), widgets.HTML()
        self._frame: Frame | None = None
        self._busy, self._took = False, 0.0
        row = widgets.HBox([*extras, *controls.values(), *after], layout={"flex_flow": "row wrap"})
        super().__init__([row, self._error, self._canvas])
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
            if name not in self.controls:
                raise unknown("control", name, self.controls)
            options = [option for _, option in getattr(self.controls[name], "_options_full", ())]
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
            frame = self._draw(**{name: control.value for name, control in self.controls.items()})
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
