"""No row of a user's file, no individual's exact value and no local path may reach a run's output."""

import io
import re
import shutil
import subprocess
import sys
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.special import expit

from analysis_lib import PROJECT
from analysis_lib.data import open_source, write_table
from analysis_lib.data.codebook import codebook_of, with_codebook
from analysis_lib.publish.directories import read_files
from analysis_lib.publish.export import export_notebooks

SENTINELS = ("PRIVATE", "7654321", "7,654,321", "765432")
MARKUP = "<script>$x^{$"
EVENT = f"yes {MARKUP}"
ROW_COUNT = 401  # Odd, so that a median is one row's value.
# Pixels and PDF bytes are not numbers of the analysis.
BINARY_SUFFIXES = (".png", ".pdf")


@pytest.fixture
def private_directory(tmp_path):
    (tmp_path / "PRIVATE-directory").mkdir()
    return tmp_path / "PRIVATE-directory"


@pytest.fixture
def patients():
    """Incomes and times are unique, and have six or more significant digits."""
    rng = np.random.default_rng(0)
    age = rng.integers(20, 90, ROW_COUNT)
    income = 10 * rng.choice(np.arange(12_000, 90_000), ROW_COUNT, replace=False) + rng.integers(1, 10, ROW_COUNT)
    died = rng.random(ROW_COUNT) < expit((age - 70) / 25 - (income - 500_000) / 300_000)
    died[0] = True
    return pd.DataFrame(
        {
            "name": [f"PRIVATE person {number}" for number in range(ROW_COUNT)],
            "family": 7654321000 + np.arange(ROW_COUNT) // 2,
            f"age {MARKUP}": age,
            "income": np.r_[7654321, np.where(np.arange(1, ROW_COUNT) % 10, income[1:], np.nan)],
            "town": ["PRIVATE hamlet", *rng.choice([f"={MARKUP}", "Leeds", "York"], ROW_COUNT - 1)],
            "died": np.where(died, EVENT, "no"),
            "days": rng.uniform(1000, 4000, ROW_COUNT).round(2) + 0.003,
        }
    )


def write_patients(patients, directory):
    patients.to_csv(directory / "patients.csv", index=False)
    return directory / "patients.csv"


def find_sentinels(files):
    sentinels = [*SENTINELS, str(PROJECT), sys.prefix]
    return [(name, text) for name, content in files.items() for text in sentinels if text.encode() in content]


def extract_text(name, content):
    if name.endswith(".docx"):
        content = re.sub(rb"<[^>]*>", b" ", zipfile.ZipFile(io.BytesIO(content)).read("word/document.xml"))
    return re.sub(r"base64,[^\"]+|\"image/png\": \"[^\"]+", "", content.decode())


def find_exact_values(files, values):
    """Return the numbers in text files that equal one of `values` in single precision, which XGBoost uses."""
    leaks = {}
    for name, content in files.items():
        if not str(name).endswith(BINARY_SUFFIXES):
            text = re.sub(r"(?<=\d),(?=\d{3}\b)", "", extract_text(str(name), content))
            numbers = np.array(re.findall(r"(?<![\w.])\d{1,9}(?:\.\d+)?(?:E\d)?(?!\w)", text), float)
            if matches := set(numbers[np.isin(np.float32(numbers), np.float32(values))].tolist()):
                leaks[name] = matches
    return leaks


def extract_pdf_coordinates(pdf):
    """Yield the x and the y coordinates of each path, and of each series of markers."""
    for stream in re.findall(rb"stream\n(.*?)\nendstream", pdf, re.DOTALL):
        operators = zlib.decompress(stream).decode("latin-1")
        for path in re.findall(r"(?:[-\d.]+\s[-\d.]+\s[ml]\s+)+", operators):
            yield from np.array(re.findall(r"[-\d.]+", path), float).reshape(-1, 2).T
        if offsets := re.findall(r"([-\d.]+)\s([-\d.]+)\scm\s/[MP]\w+\sDo", operators):
            yield from np.array(offsets, float).cumsum(axis=0).T


def compute_spacing_ratios(values):
    """Pairs of successive ratios of spacings, which no rescaling of an axis changes."""
    spacings = np.diff(np.unique(np.round(values, 5)))
    ratios = np.log(spacings[1:] / spacings[:-1])
    return np.column_stack([ratios[:-1], ratios[1:]])


def count_plotted_values(pdf, values):
    """Count the runs of four consecutive `values` that a PDF's paths or markers reproduce."""
    expected = compute_spacing_ratios(values)
    is_plotted = np.zeros(len(expected), bool)
    for coordinates in extract_pdf_coordinates(pdf):
        is_plotted |= (np.abs(expected[:, None] - compute_spacing_ratios(coordinates)) < 1e-4).all(axis=2).any(axis=1)
    return is_plotted.sum()


def assert_no_disclosure(run, patients):
    files = read_files(run.folder)
    assert find_sentinels(files) == []
    assert find_exact_values(files, pd.concat([patients.income, patients.days]).dropna()) == {}
    deaths = patients[patients.died == EVENT]
    for rows in (patients, deaths, *(rows for _, rows in deaths.groupby("town"))):
        for name in (name for name in files if str(name).endswith(".pdf")):
            for column in ("income", "days"):
                assert count_plotted_values(files[name], rows[column].dropna()) == 0, (name, column)


@pytest.mark.parametrize("plot_type", ["step", "scatter"])
def test_detector_finds_values_in_pdf(patients, plot_type):
    times = np.sort(patients.days[patients.died == EVENT])
    figure = Figure()
    getattr(figure.subplots(), plot_type)(times, np.linspace(1, 0, len(times)))
    figure.savefig(pdf := io.BytesIO(), format="pdf")
    assert count_plotted_values(pdf.getvalue(), times) > len(times) / 2


def test_detector_finds_values_in_text():
    files = {"model.json": b"[1.234567E3, 5]", "report.html": b"<td>123,457</td>"}
    assert find_exact_values(files, [1234.567, 123457]).keys() == files.keys()


@pytest.mark.parametrize("study", ["hepatitis", "rta", "mental-health", "preprocessing"])
def test_study_discloses_no_value_path_or_markup(run_study_in_kernel, patients, private_directory, study):
    options = {"outcome": "died", "event": EVENT, "exclude": ["name", "days"], "group": "family"}
    run = run_study_in_kernel(study, data=write_patients(patients, private_directory), **options)
    assert_no_disclosure(run, patients)
    assert "<script" not in run.report
    assert "&lt;script&gt;$x^{$" in run.report
    assert not [word for word in ("kenya", "korea", "hepatitis", "mayo", "exercise") if word in run.report.lower()]


@pytest.mark.parametrize(
    ("report", "options"),
    [
        ("predict", {"exclude": ["name", "days"], "model": "xgboost", "subgroups": "income"}),
        ("survival", {"exclude": "name", "time": "days", "by": "town"}),
        ("validate", {"risk": "income", "scale": "points", "time": "days", "horizon": 3000, "subgroups": "income"}),
        ("audit", {"exclude": ["name", "days"], "claim": {"accuracy": "0.90"}, "model": "tree"}),
        ("association", {"exposure": "income", "confounders": "town", "modifiers": "days", "curves": "income"}),
        ("association", {"exposure": "town", "confounders": "income", "modifiers": "income", "time": "days"}),
    ],
    ids=["predict", "survival", "validate", "audit", "association", "association-time"],
)
def test_report_discloses_no_value_or_path(run_study_in_kernel, patients, private_directory, report, options):
    data = write_patients(patients, private_directory)
    assert_no_disclosure(
        run_study_in_kernel(report, data=data, outcome="died", event=EVENT, group="family", **options), patients
    )


def test_survey_run_discloses_no_row_or_path(run_study_in_kernel, private_directory):
    survey = open_source(None, "kdhs", rows=3000).table
    survey["caseid"] = [f"PRIVATE {number}" for number in range(len(survey))]
    survey["v021"] = survey["v021"].astype(int) + 76543210
    write_table(survey, private_directory / "survey.parquet")
    assert (
        find_sentinels(read_files(run_study_in_kernel("kdhs", data=private_directory / "survey.parquet").folder)) == []
    )


def plant_survey_values(recode, prefix):
    """Return the recode with identifying values, and those that are unique. `prefix` is "v" or "hv"."""
    rng = np.random.default_rng(0)
    wealth_column = {"v": "v191", "hv": "hv271"}[prefix]
    incomes, scores = 10 * rng.choice(np.arange(100_000, 700_000), (2, len(recode)), replace=False) + 7
    planted = recode.assign(
        **{
            "caseid": [f"PRIVATE {number}" for number in range(len(recode))],
            f"{prefix}021": recode[f"{prefix}021"].astype(int) + 76543210,
            wealth_column: np.sort(scores)[recode[wealth_column].argsort().argsort()],
            "income": incomes,
            "town": rng.integers(1, 3, len(recode)),
        }
    )
    # In a household recode, only children are analysed.
    row = planted.index[planted.eval("hc70 < 600 and hv103 == 1")][0] if prefix == "hv" else planted.b3.idxmax()
    # Code 3 of education is merged with code 2, so only the table of recorded answers could name it.
    education = {"v": "v106", "hv": "hc61"}[prefix]
    planted[education] = planted[education].replace(3, 2)
    planted.loc[row, ["income", "town", education]] = 7654321, 3, 3
    codebook = codebook_of(recode)
    labels = {
        "town": {1: "Leeds", 2: "York", 3: "PRIVATE hamlet"},
        education: codebook.values[education] | {3: "PRIVATE degree"},
    }
    return with_codebook(planted, replace(codebook, values=codebook.values | labels)), [*incomes, *scores]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("study", "prefix", "options"),
    [
        ("kdhs", "v", {"extra_variables": ["income", "town"], "folds": 2, "n_trees": 4}),
        ("child-mortality", "v", {"extra_variables": ["income", "town"], "by": "town"}),
        ("dhs-indicator", "hv", {"indicator": "stunting"}),
    ],
    ids=["kdhs", "child-mortality", "dhs-indicator"],
)
def test_dhs_report_discloses_no_value_rare_level_or_path(run_study, private_directory, study, prefix, options):
    recode, values = plant_survey_values(open_source(None, "kdhs" if prefix == "v" else study, rows=1500).table, prefix)
    write_table(recode, private_directory / "survey.dta")
    run = run_study(study, data=private_directory / "survey.dta", covariates=["education", "income", "town"], **options)
    assert {"income", "town"} <= set(run.results["predictors"])
    files = read_files(run.folder)
    text_files = {name: extract_text(str(name), files[name]).encode() for name in files if str(name).endswith(".docx")}
    assert find_sentinels(files | text_files) == []
    assert find_exact_values(files, values) == {}


@pytest.mark.slow
def test_papermill_error_discloses_no_row_or_path(patients, private_directory):
    write_patients(patients, private_directory)
    export_notebooks(private_directory, student=False)
    command = [sys.executable, "-m", "papermill", "hepatitis.ipynb", "out.ipynb", "-p", "data", "patients.csv"]
    assert subprocess.run([*command, "-p", "outcome", "name"], cwd=private_directory, capture_output=True).returncode
    failed = (private_directory / "out.ipynb").read_bytes()
    assert b"InputError: " in failed and b"'name' has 401 values" in failed
    assert find_sentinels({"out.ipynb": failed}) == []


@pytest.mark.parametrize("target", ["wheel", "sdist"])
def test_package_excludes_private_data(tmp_path, target):
    pytest.importorskip("hatchling")
    checkout = tmp_path / "checkout"
    shutil.copytree(PROJECT, checkout, ignore=shutil.ignore_patterns(".git", ".venv", "_build", "results", ".*_cache"))
    private = ["data/KEKR72FL.SAV", "data/survey/x.DTA", "data/notes.txt", "notebooks/mine.csv", "notebooks/run.ipynb"]
    private += ["book/reruns/p.xlsx", "book/p.txt", "analysis_lib/p.dat", "p.ods", "p.json", "results/rta/report.html"]
    for name in private:
        (checkout / name).parent.mkdir(parents=True, exist_ok=True)
        (checkout / name).write_text("secret")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", target], cwd=checkout, check=True)
    [package] = (checkout / "dist").iterdir()
    shutil.unpack_archive(package, tmp_path / "unpacked", "zip" if zipfile.is_zipfile(package) else "gztar")
    shipped = read_files(tmp_path / "unpacked")
    assert [name for name, content in shipped.items() if content == b"secret"] == []
    assert {"hepatitis.csv", "nass_cds.csv.gz", "_toc.yml", "kdhs.py", "book.css"} <= {
        Path(name).name for name in shipped
    }
