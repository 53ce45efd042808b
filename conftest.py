"""Settings for all tests, doctests and notebooks."""

import os

from hypothesis import HealthCheck, settings

os.environ["TOOLKIT_PROGRESS"] = (
    "0"  # a bar appears only when a run is slow, which no test controls
)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("TOOLKIT_EXAMPLES", "60")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
