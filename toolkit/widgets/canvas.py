"""A widget that shows a figure. Its whole state is one string, so a reloaded page is right too."""

import json
from pathlib import Path
from typing import Any

import anywidget
import traitlets

from toolkit.views.picture import Picture


class Canvas(anywidget.AnyWidget):
    _esm = Path(__file__).with_name("plot.js").read_text(encoding="utf-8")
    figure = traitlets.Unicode('{"data": [], "layout": {}}').tag(sync=True)

    def __init__(self) -> None:
        super().__init__()
        self.on_msg(self._send_plotly)

    def show(self, picture: Picture | None) -> None:
        self.layout.display = None if picture else "none"
        if picture:
            self.figure = json.dumps(picture._as_plotly(), separators=(",", ":"))

    def _send_plotly(self, *_: Any) -> None:
        from plotly.offline import get_plotlyjs

        self.send({}, buffers=[get_plotlyjs().encode()])
