import pytest

from analysis_lib.report import record


@pytest.fixture
def outputs(monkeypatch, tmp_path):
    """The HTML that a `Report` displays. Its files, the manuscript included, go to `tmp_path`."""
    monkeypatch.setenv("COMPENDIUM_RESULTS", str(tmp_path))
    monkeypatch.setenv("COMPENDIUM_MANUSCRIPT", "A title")
    displayed = []
    monkeypatch.setattr(record, "display", lambda bundle, **_: displayed.append(bundle["text/html"]))
    return displayed
