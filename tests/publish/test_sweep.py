import subprocess
import sys
from contextlib import contextmanager

import pandas as pd
import psutil
import pytest

from analysis_lib import PROJECT
from analysis_lib.data import write_table
from analysis_lib.data.dhs import columns_needed
from analysis_lib.data.dhs_variables import choose_variables
from analysis_lib.data.simulate.kdhs import simulate
from analysis_lib.errors import InputError
from analysis_lib.publish.sweep import Sweep, run_sweep
from analysis_lib.publish.sweep_file import make_run_names, read_sweep


@pytest.mark.slow
def test_sweep_continues_after_a_failure_and_retries_only_that_run(toy):
    for name, content in {"a": "1", "b": "bad"}.items():
        (toy.directory / f"{name}.txt").write_text(content)
    (toy.directory / "s.yml").write_text("parameters: {data: '*.txt'}\ngrid: {scale: [1, 10]}")
    assert toy("sweep", "toy", "-f", "s.yml", "--out", "out")[0] == 1
    table = pd.read_csv(toy.directory / "out/results.csv")
    assert list(table.status) == ["done", "failed"] * 2
    assert list(table.total_high.dropna()) == [2, 11]
    page = (toy.directory / "out/index.html").read_text()
    assert "The &lt;file&gt; is bad." in page
    assert f'href="runs/{table.run[0]}/report.html"' in page
    assert "<img" in page

    (toy.directory / "b.txt").write_text("2")
    status, errors = toy("sweep", "toy", "-f", "s.yml", "--out", "out")
    assert (status, "2 of 4 up to date" in errors) == (0, True)
    assert list(pd.read_csv(toy.directory / "out/results.csv").total) == [1, 2, 10, 20]


@contextmanager
def start_local_cluster(toy):
    """A scheduler and two workers on loopback, in a process that sees the toy project."""
    script = """from distributed import LocalCluster
with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
    print(cluster.scheduler_address, flush=True)
    input()"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    process = subprocess.Popen([sys.executable, "-c", script], env=toy.env, cwd=toy.directory, **pipes)
    try:
        yield process.stdout.readline().strip()
    finally:
        process.communicate("\n", timeout=60)


@pytest.mark.slow
def test_cluster_matches_local_results_after_a_worker_is_killed(toy, wait_until):
    pytest.importorskip("distributed")
    (signals := toy.directory / "signals").mkdir()
    (toy.directory / "s.yml").write_text(f"parameters: {{signals: {signals}, pause: 2}}\ngrid: {{scale: [1, 2, 3]}}")
    with start_local_cluster(toy) as address:
        process = toy.start("sweep", "toy", "-f", "s.yml", "--out", "far", "--scheduler", address)
        kernel = psutil.Process(int(wait_until(lambda: list(signals.iterdir()))[0].name))
        kernel.parent().kill()
        errors = process.communicate(timeout=200)[1]
    assert process.returncode == 0, errors
    assert len(list(signals.iterdir())) > 3
    assert toy("sweep", "toy", "-f", "s.yml", "--out", "near")[0] == 0
    assert (toy.directory / "far/results.csv").read_text() == (toy.directory / "near/results.csv").read_text()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("grid: {depth: [2, three]}", "Run 2.*`depth`"),
        ("gird: {depth: [2]}", "Did you mean 'grid'"),
        ("grid: {depth: [2]}\nruns: [{depth: 3}]", "not both"),
        ("runs: {depth: 3}", "list `runs`"),
        ("grid: {depth: []}", "no run"),
        ("grid: {data: '*.csv'}", "No file matches"),
    ],
)
def test_invalid_sweep_file_is_refused(tmp_path, content, message):
    (tmp_path / "s.yml").write_text(content)
    with pytest.raises(InputError, match=message):
        read_sweep("hepatitis", tmp_path / "s.yml")


def test_scores_have_default_titles_that_a_run_can_override():
    estimates = pd.DataFrame(columns=["auc", "auc: XGBoost, SMOTE", "brier", "total"])
    sweep = Sweep(pd.DataFrame(), estimates, {}, {"run": {"titles": {"brier": "Loss"}}})
    assert sweep.titles == {"auc": "AUC", "auc: XGBoost, SMOTE": "AUC: XGBoost, SMOTE", "brier": "Loss"}


def test_run_names_are_safe_and_distinct():
    sets = [{"region": name} for name in ("../Côte", "côte", "北", "南")]
    names = make_run_names(sets, sets)
    assert len(set(names)) == 4
    assert all(name.isascii() and "/" not in name for name in names)


@pytest.mark.parametrize("file", sorted((PROJECT / "book" / "sweeps").glob("*.yml")), ids=lambda file: file.name)
def test_example_sweeps_are_valid(file):
    assert len(read_sweep(file.name.split(".")[0], file)) > 1


@pytest.mark.slow
def test_page_shows_estimate_titles_and_warnings(tmp_path):
    write_table(simulate(4500, columns=columns_needed(choose_variables())), tmp_path / "XXKR.dta")
    settings = "parameters: {data: XXKR.dta, covariates: [sex], frailty: null}\ngrid: {region: [5, 8]}"
    (tmp_path / "s.yml").write_text(settings)
    page = run_sweep("child-mortality", tmp_path / "s.yml", tmp_path / "out", True, None)[0].read_text("utf-8")
    rate = pd.read_csv(tmp_path / "out/results.csv").under5_per_1000[0]
    for text in (
        "XXKR.dta",
        "<h2>Under-five deaths per 1,000",
        "<td>Rift Valley<",
        "† Nairobi",
        f"<td>{rate:.1f} (",
    ):
        assert text in page
    assert "under5_per_1000" not in page
    assert "Sex: boy (vs girl)" in page.partition(">Nairobi</a>")[2]


@pytest.mark.slow
def test_page_omits_first_row_of_headerless_file(tmp_path):
    rows = [f"Quillfeather{row},{7310 + row},{row % 2}" for row in range(60)]
    (tmp_path / "bare.csv").write_text("\n".join(rows))
    (tmp_path / "s.yml").write_text("parameters: {data: bare.csv}\ngrid: {seed: [1]}")
    page, failed = run_sweep("hepatitis", tmp_path / "s.yml", tmp_path / "out", True, None)
    shown = page.read_text("utf-8").partition("<body>")[2] + (tmp_path / "out/results.csv").read_text("utf-8")
    assert failed == 1
    assert "Quillfeather" not in shown
    assert "7310" not in shown
