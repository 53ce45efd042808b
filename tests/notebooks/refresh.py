"""`make notebooks`: run the notebooks and store their outputs, each picture with a PNG."""

import base64
import os
import sys
from pathlib import Path

import nbformat
import plotly.io as pio
from nbclient import NotebookClient

from toolkit.views.charts.picture import PLOTLY_MIME

FOLDER = Path(__file__).parents[2] / "notebooks"
WIDGET_MIME = "application/vnd.jupyter.widget-view+json"
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


def still(figure):
    """For viewers that run no JavaScript."""
    on_white = {"data": figure["data"], "layout": figure["layout"] | {"paper_bgcolor": "white"}}
    image = pio.to_image(
        on_white, "png", width=900, height=figure["layout"]["height"], validate=False
    )
    return base64.b64encode(image).decode()


def refresh(path):
    notebook = nbformat.read(path, as_version=4)
    resources = {"metadata": {"path": path.parent}}
    NotebookClient(
        notebook, resources=resources, record_timing=False, coalesce_streams=True
    ).execute()
    notebook.metadata = nbformat.from_dict(METADATA)  # widget state would weigh megabytes
    for cell in notebook.cells:
        for output in cell.get("outputs", ()):
            bundle = output.get("data", {})
            bundle.pop(WIDGET_MIME, None)  # without its kernel it would read "model not found"
            if PLOTLY_MIME in bundle:
                bundle["image/png"] = still(bundle[PLOTLY_MIME])
    nbformat.write(notebook, path)
    print(f"{path.name}: {path.stat().st_size // 1000} kB")


if __name__ == "__main__":
    os.environ["TOOLKIT_PROGRESS"] = "0"
    pio.defaults.mathjax = None  # it would be fetched from the network
    for name in sys.argv[1:] or [""]:
        for path in sorted(FOLDER.glob(f"{name}*.ipynb")):
            refresh(path)
