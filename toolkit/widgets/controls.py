"""From plain data, such as a range or a list, to a control."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import ipywidgets as widgets
import traitlets

from toolkit.model.errors import InputError
from toolkit.policies.catalogue import DEFAULT, SCHEDULERS
from toolkit.policies.policy import Policy
from toolkit.results.groups import NODE_GROUPS, POD_GROUPS

MAX_CHOICES = 10_000
MAX_MENU = 2000  # names of nodes or gangs
_MARGIN = "1px 16px 1px 0"


class _Slider(widgets.SelectionSlider):  # type: ignore[misc]
    # An echo of each move would travel ahead of the picture, and delay it.
    index = traitlets.Int(None, allow_none=True).tag(sync=True, echo_update=False)


class _Menu(widgets.Dropdown):  # type: ignore[misc]
    @traitlets.observe("value")
    def _propagate_value(self, change: Any) -> None:
        """To ipywidgets a value of None means no choice, and a blank menu. Here it is a choice."""
        nones = [number for number, (_, own) in enumerate(choices_of(self)) if own is None]
        if change.new is None and nones:
            self.index = nones[0]
        else:
            super()._propagate_value(change)


def choices_of(control: Any) -> list[tuple[str, Any]]:
    """Each text and value that it can take; none if they cannot be listed."""
    if isinstance(control, widgets.Checkbox | widgets.ToggleButton):
        return [("off", False), ("on", True)]
    if isinstance(control, widgets.IntSlider | widgets.FloatSlider):
        step = max(control.step, (control.max - control.min) // (MAX_CHOICES / 2))
        steps = _steps(control.description, control.min, control.max, step)
        return [(_text(value), value) for value in steps]
    is_single = not isinstance(getattr(control, "index", ()), tuple)
    return list(getattr(control, "_options_full", ())) if is_single else []


def control_for(name: str, choices: Any, default: Any = None) -> Any:
    """A bool is a checkbox, numbers or (low, high[, step]) a slider, and others a menu."""
    if isinstance(choices, widgets.ValueWidget):
        return choices
    look = {"description": name.replace("_", " "), "style": {"description_width": "initial"}}
    look["layout"] = {"margin": _MARGIN, "width": "270px"}
    if isinstance(choices, bool):
        look["layout"] = {"margin": _MARGIN, "width": "auto"}
        return widgets.Checkbox(value=choices, indent=False, **look)
    if isinstance(choices, tuple) and len(choices) in (2, 3) and all(map(_is_number, choices)):
        choices = _steps(name, *choices)
    if isinstance(choices, str) or not isinstance(choices, Iterable):
        raise InputError(f"{name}: expected a bool, a range, a list or (low, high, step)")
    pairs = choices.items() if isinstance(choices, Mapping) else ((_text(c), c) for c in choices)
    options = [(str(text), value) for (text, value), _ in zip(pairs, range(MAX_CHOICES + 1))]
    if not 0 < len(options) <= MAX_CHOICES:
        raise InputError(f"{name}: expected from 1 to {MAX_CHOICES:,} choices")
    values = [value for _, value in options]
    index = values.index(default) if default in values else 0
    if all(map(_is_number, values)):
        return _Slider(options=options, index=index, **look)
    look["layout"] = {"margin": _MARGIN, "width": "auto", "max_width": "360px"}
    return _Menu(options=options, index=index, **look)


def policy_menu(chosen: str | Policy) -> Any:
    """`auto`, the real schedulers, and `chosen` if it is none of them."""
    policies = {name: name for name in (DEFAULT, *SCHEDULERS)} | {
        getattr(chosen, "name", chosen): chosen
    }
    return control_for("policy", policies, chosen)


def text_box(name: str, hint: str) -> Any:
    """It counts once Enter is pressed, or it is left."""
    look = {"style": {"description_width": "initial"}, "layout": {"margin": _MARGIN}}
    return widgets.Text(description=name, placeholder=hint, continuous_update=False, **look)


def button(text: str, action: Callable[[], object]) -> Any:
    made = widgets.Button(description=text, layout={"margin": _MARGIN, "width": "auto"})
    made.on_click(lambda _: action())
    return made


def look_controls() -> dict[str, Any]:
    """For the picture of a cluster."""
    return {
        "colour": control_for("colour by", list(POD_GROUPS)),
        "group": control_for("group by", list(NODE_GROUPS)),
        "find": text_box("find", "a pod, workload or node"),
    }


def offer(menu: Any, options: Sequence[tuple[str, Any]]) -> Any:
    """Give a menu those options. Returns its value, which stays if it is still among them."""
    if list(menu.options) != list(options):
        chosen, values = menu.value, [value for _, value in options]
        menu.options = options
        menu.value = chosen if chosen in values else next(iter(values), None)
    return menu.value


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _text(value: Any) -> str:
    if value is None:
        return "none"
    return f"{value:g}" if isinstance(value, float) else str(getattr(value, "name", value))


def _steps(name: str, low: float, high: float, step: float | None = None) -> Iterable[float]:
    whole = isinstance(low, Integral) and isinstance(high, Integral)
    step = (1 if whole else (high - low) / 20) if step is None else step
    if not (step > 0 and 0 <= (high - low) / step < MAX_CHOICES):
        raise InputError(f"{name}: (low, high, step) must rise, in at most {MAX_CHOICES:,} steps")
    return [round(low + turn * step, 10) for turn in range(int((high - low) / step + 1e-9) + 1)]
