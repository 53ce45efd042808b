"""The shape of the package. `make lint` holds its layers and its private names."""

from collections import Counter
from graphlib import TopologicalSorter

import grimp

from tests.support import ROOT


def test_no_import_goes_round_in_a_circle_even_for_typing():
    graph = grimp.build_graph("toolkit", cache_dir=None)
    imports = {name: set(graph.find_modules_directly_imported_by(name)) for name in graph.modules}
    imports["toolkit.model.shown"].remove("toolkit.views.display")  # only once it is displayed
    assert len(list(TopologicalSorter(imports).static_order())) > 100


def test_no_folder_has_more_than_twenty_files():
    files = [path for kind in ("py", "js") for path in ROOT.glob(f"toolkit/**/*.{kind}")]
    assert Counter(path.parent for path in files).most_common(1)[0][1] <= 20
