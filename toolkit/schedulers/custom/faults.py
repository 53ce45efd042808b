"""A mistake in a user's function, shown by the user's own line."""

import traceback
from pathlib import Path

from toolkit.cluster.cluster import Cluster
from toolkit.model.errors import InputError, unknown
from toolkit.model.nodes import Node
from toolkit.model.units import CPU, GPU, MEMORY, PODS, STORAGE

_PACKAGE = str(Path(__file__).parents[2])


class FunctionError(InputError):
    def __init__(self, title: str, error: BaseException | None = None) -> None:
        frames = traceback.extract_tb(error.__traceback__) if error else []
        own = [f for f in frames if not f.filename.startswith(_PACKAGE)][:1] or frames[-1:]
        places = "".join(f", in line {f.lineno} of {Path(f.filename).name}: {f.line}" for f in own)
        super().__init__(f"{title} raised {error!r}{places}" if error else title)

    def _render_traceback_(self) -> list[str]:
        """What IPython shows, in place of all the frames of the run."""
        return [f"InputError: {self}"]


def checked_resource(cluster: Cluster, name: str) -> str:
    """A full name that the scenario lacks is fine, and is 0 everywhere."""

    def names() -> dict[str, None]:
        amounts = [node.allocatable for node in cluster.contents.ever(Node)]
        amounts += [shape.request for shape in cluster.contents.shapes]
        return dict.fromkeys(
            [*[r for own in amounts for r in own], CPU, MEMORY, PODS, STORAGE, GPU]
        )

    if name not in (known := cluster.nodes.derived("resources", names)) and "/" not in str(name):
        raise unknown("resource", str(name).lower().removesuffix("s"), known)
    return name
