"""A file picker for files far larger than Jupyter's own takes."""

from pathlib import Path
from typing import Any

import anywidget
import traitlets

from toolkit.formats.limits import MAX_UPLOAD_BYTES


class Picker(anywidget.AnyWidget):
    """Its `value` is the last pick: a `name` and a `content` for each file."""

    _esm = (Path(__file__).parent / "web/picker.js").read_text(encoding="utf-8")
    limit = traitlets.Int(MAX_UPLOAD_BYTES).tag(sync=True)
    value = traitlets.Tuple()

    def __init__(self) -> None:
        super().__init__(layout={"margin": "0 12px 0 0"})
        self._files: list[dict[str, Any]] = []
        self.on_msg(self._receive)

    def _receive(self, _: object, message: dict[str, Any], buffers: list[memoryview]) -> None:
        if message.get("done"):
            files, self._files = self._files, []
            self.value = tuple(files)
            return
        if not message["start"]:
            self._files[message["number"] :] = [{"name": message["name"], "content": bytearray()}]
        self._files[-1]["content"] += b"".join(buffers)
        self.send({})
