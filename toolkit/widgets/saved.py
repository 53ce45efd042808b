"""A panel with no kernel: each state worked out beforehand, in a page that needs no network."""

import base64
import gzip
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import ipywidgets as widgets
import jinja2
from markupsafe import Markup

from toolkit.progress import Progress
from toolkit.widgets.controls import choices_of

MAX_STATES, FEWEST_STOPS = 1000, 5
WEB = Path(__file__).with_name("web")
Key = tuple[int, ...]  # which choice of each control


class Saved(NamedTuple):
    states: str  # JSON, gzipped, in base 64
    is_live: bool = False
    fixed: Sequence[str] = ()  # the controls that are left out


def saved_picture(figure: Mapping[str, Any]) -> Saved:
    state = {"figure": json.dumps(figure), "words": ""}
    return Saved(_packed({"controls": [], "start": [], "states": {"": state}}))


def saved_panel(
    controls: Mapping[str, Any], wanted: Sequence[str], look: Callable[[], dict[str, str]]
) -> Saved:
    """Move the `wanted` controls through their choices, and `look` each time.

    Where there would be too many states, a control keeps every so manyth choice, or is left out.
    """
    stops, count = {}, 1
    for name in wanted:
        size = len(choices_of(controls[name]))
        if size > 1 and MAX_STATES // count >= min(size, FEWEST_STOPS):
            stops[name] = MAX_STATES // count
            count *= min(size, stops[name])
    first, states, start = {name: controls[name].value for name in stops}, {}, None
    try:
        with Progress("panel", count) as progress:
            for key, options, state in _walk(controls, stops, first, look, look()):
                states[",".join(map(str, key))] = state | {"options": options}
                if start is None and all(controls[n].value == own for n, own in first.items()):
                    start = key
                progress.update(len(states), "states")
    finally:
        for name, value in first.items():
            if value in [own for _, own in choices_of(controls[name])]:
                controls[name].value = value
                look()
    shown = [{"label": _label(controls, name), "kind": _kind(controls[name])} for name in stops]
    fixed = [n for n in controls if n not in stops and len(choices_of(controls[n])) != 1]
    data = {"controls": shown, "start": start or [0] * len(stops), "states": states}
    return Saved(_packed(data), True, [_label(controls, name) for name in fixed])


def _walk(
    controls: Mapping[str, Any],
    stops: Mapping[str, int],
    first: Mapping[str, Any],
    look: Callable[[], dict[str, str]],
    state: dict[str, str],
) -> Iterator[tuple[Key, list[list[str]], dict[str, Any]]]:
    """A control's choices are read once those before it stand, since they may follow from them."""
    if not stops:
        yield (), [], state
        return
    (name, most), *later = stops.items()
    choices = choices_of(controls[name])
    if len(choices) > most:
        places = {round(turn * (len(choices) - 1) / (most - 2)) for turn in range(most - 1)}
        choices = [own for n, own in enumerate(choices) if n in places or own[1] == first[name]]
    texts = [text for text, _ in choices]
    for index, (_, value) in enumerate(choices):
        controls[name].value = value
        for key, options, found in _walk(controls, dict(later), first, look, look()):
            yield (index, *key), [texts, *options], found


def _label(controls: Mapping[str, Any], name: str) -> str:
    return getattr(controls[name], "description", "") or name


def _kind(control: Any) -> str:
    if isinstance(control, widgets.Checkbox | widgets.ToggleButton):
        return "checkbox"
    return "range" if hasattr(control, "readout") else "menu"


def _packed(data: object) -> str:
    return base64.b64encode(gzip.compress(json.dumps(data).encode(), 6, mtime=0)).decode()


def page(template: Path = WEB / "page.html", **values: Any) -> str:
    """Every value is escaped, unless the template says otherwise."""
    loader = jinja2.FileSystemLoader([template.parent, WEB])
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    pages.globals["asset"] = lambda name: Markup((WEB / name).read_text(encoding="utf-8"))
    return pages.get_template(template.name).render(values)
