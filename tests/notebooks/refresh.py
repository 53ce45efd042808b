"""`make notebooks`: run the notebooks and store their outputs, each picture with a PNG."""

import base64
import json
import os
import sys
from pathlib import Path

import kaleido
import nbformat
import plotly.io as pio
from nbclient import NotebookClient

from toolkit.views.charts.colours import INK
from toolkit.views.charts.picture import NARROWEST, PLOTLY_MIME
from toolkit.widgets.panel import SESSION

FOLDER = Path(__file__).parents[2] / "notebooks"
WIDGET_MIME = "application/vnd.jupyter.widget-view+json"
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


def still(figure):
    """For viewers that run no JavaScript. Black on white reads on a projector in either theme."""
    drawn = json.loads(json.dumps(figure).replace(INK, "#222222"))
    drawn["layout"]["paper_bgcolor"] = "white"
    del drawn["config"]
    image = pio.to_image(
        drawn, "png", width=NARROWEST, height=figure["layout"]["height"], validate=False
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
    os.environ.pop(SESSION, None)  # in a terminal of JupyterLab's
    # MathJax would be fetched from the network.
    kaleido.start_sync_server(mathjax=False, silence_warnings=True)
    for name in sys.argv[1:] or [""]:
        for path in sorted(FOLDER.glob(f"{name}*.ipynb")):
            refresh(path)
    kaleido.stop_sync_server()
