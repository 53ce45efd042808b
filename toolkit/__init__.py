"""Kubernetes batch scheduling in a notebook: kernels, a simulator, and live what-ifs.

The public names are listed in `__init__.pyi`.

>>> import toolkit
>>> toolkit.simulate(toolkit.example().with_cpu_ratio(1.5)).to_dict()["gangs"]["default/train"]
{'minMember': 6, 'members': 6, 'waiting': 0, 'running': 6, 'unknown': 0}
"""

import lazy_loader

__version__ = "0.2.0"

# Each name is imported on first use: the widgets alone take several times as long as NumPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
