from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from in_process import skip_figure_rendering
from scipy.special import expit

from analysis_lib import PROJECT
from analysis_lib.data import Source, read_table
from analysis_lib.report import record
from analysis_lib.workflows.association.analysis import analyse_study
from analysis_lib.workflows.association.study import define_study


@pytest.fixture
def define():
    return lambda table, **parameters: define_study(Source(table, "table.csv", ""), parameters)


@pytest.fixture
def analyse(define):
    return lambda table, **parameters: analyse_study(define(table, **parameters))


@pytest.fixture(scope="session")
def nhefs():
    return read_table(PROJECT / "data/nhefs.csv")


@pytest.fixture
def cohort():
    """A confounded exposure with an outcome of each type."""
    rng = np.random.default_rng(0)
    size = 600
    age = rng.normal(50, 10, size).round(1)
    exposed = (rng.random(size) < expit((age - 50) / 10)).astype(int)
    linear = 0.6 * exposed + (age - 50) / 20
    years = rng.uniform(1, 5, size).round(2)
    times = np.array([rng.exponential(8 / np.exp(linear)), rng.exponential(12, size), rng.uniform(2, 12, size)])
    return pd.DataFrame(
        {
            "exposed": exposed,
            "age": age,
            "sex": pd.Categorical(rng.choice(["female", "male"], size)),
            "bmi": rng.normal(26, 4, size).round(1),
            "ill": (rng.random(size) < expit(linear - 1)).astype(int),
            "pressure": rng.normal(120 + 5 * linear, 10).round(1),
            "visits": rng.poisson(0.5 * years * np.exp(linear)),
            "years": years,
            "months": times.min(axis=0).round(3),
            "status": pd.Categorical.from_codes(times.argmin(axis=0), ["relapse", "death", "censored"]),
            "clinic": rng.integers(40, size=size),
            "weight_factor": rng.uniform(0.5, 2, size),
        }
    )


@pytest.fixture
def run_notebook(tmp_path, monkeypatch):
    """Run the notebook's cells in this process, and return its manuscript and its output."""
    monkeypatch.setenv("COMPENDIUM_RESULTS", str(tmp_path))
    monkeypatch.setattr(record, "display", lambda *_, **__: None)
    script = (PROJECT / "notebooks/reports/association.py").read_text("utf-8")
    start = script.index("source = open_source(")

    def run(table, **parameters):
        table.to_csv(tmp_path / "table.csv", index=False)
        names = {}
        exec(script[:start], names)
        with skip_figure_rendering():
            exec(script[start:], names := names | parameters | {"data": tmp_path / "table.csv"})
        report = names["report"]
        methods = " ".join(block.text for blocks in report.manuscript.methods.values() for block in blocks)
        results = pd.read_json(tmp_path / "results.json", typ="series")["results"]
        return SimpleNamespace(report=report, methods=methods, results=results, tables=tmp_path / "tables")

    return run
