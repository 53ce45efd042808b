"""The benchmarks are not run here, so this shows that they still fit the product."""

from tests.benchmarks import browser


def test_the_notebook_of_the_browser_benchmark_shows_its_two_panels():
    shown = []
    exec(browser.NOTEBOOK.format(scenario="toolkit.example()"), {"display": shown.append})
    assert [type(item).__name__ for item in shown] == ["Panel", "Figure", "VBox"]
