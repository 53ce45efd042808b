"""Shows a figure and words. Its whole state is in its traits, so a reloaded page is right too."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import anywidget
import traitlets

from toolkit.views.charts.picture import Picture
from toolkit.views.report import Report


class Canvas(anywidget.AnyWidget):
    _esm, _css = (
        (Path(__file__).parent / "web" / name).read_text(encoding="utf-8")
        for name in ("plot.js", "plot.css")
    )
    figure = traitlets.Unicode("{}").tag(sync=True)
    words = traitlets.Unicode().tag(sync=True)
    working = traitlets.Bool(False).tag(sync=True)

    def __init__(self) -> None:
        super().__init__()
        self.add_class("toolkit-canvas")
        self.on_msg(self._send_plotly)

    def show(self, picture: Picture | None, report: Report) -> None:
        with self.hold_sync():  # one message, so the two never disagree
            state = canvas_state(picture, report)
            self.figure, self.words, self.working = state["figure"], state["words"], False

    def _send_plotly(self, *_: Any) -> None:
        from plotly.offline import get_plotlyjs

        self.send({}, buffers=[get_plotlyjs().encode()])


def canvas_state(picture: Picture | None, report: Report) -> dict[str, str]:
    figure = json.dumps(picture.as_plotly() if picture else {}, separators=(",", ":"))
    return {"figure": figure, "words": replace(report, whole=True).html()}
