import pytest
from playwright.sync_api import expect

from tests.browser.lab import running_lab
from tests.support import require

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def lab():
    require("chromium")
    with running_lab() as running:
        yield running
