"""The calculator, in a real browser, gives the risks of `SavedModel.score`."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from analysis_lib.data import as_categories
from analysis_lib.model import open_model
from analysis_lib.model.calculator import render_calculator

sync_api = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = [
    pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed"),
    pytest.mark.xdist_group("calculator"),
]
FORMAT_1_DIRECTORY = Path(__file__).with_name("format_1")
HOSTILE_LEVEL = "</script><img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def page():
    """One page serves every test, since a new page starts a renderer process."""
    with sync_api.sync_playwright() as playwright:
        arguments = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=arguments).new_page()


@pytest.fixture
def open_calculator(page, tmp_path):
    """A script error, a dialog or a network request fails the test."""
    errors = []
    listeners = {
        "pageerror": lambda error: errors.append(error.message),
        "dialog": lambda dialog: errors.append(dialog.message),
        "request": lambda request: request.url.startswith("file:") or errors.append(request.url),
    }
    for event, listener in listeners.items():
        page.on(event, listener)

    def open_page(saved):
        (tmp_path / "calculator.html").write_bytes(render_calculator(saved))
        page.goto((tmp_path / "calculator.html").as_uri())
        return page

    yield open_page
    page.evaluate("null")  # A round trip delivers any pending event.
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    assert errors == []


def read_risk(page):
    return float(page.get_attribute("#risk", "data-risk"))


def assert_matches_score(page, saved, rows):
    """Fill in the form with each row. Return the risks."""
    fill_form = """row => {
        for (const [name, text] of Object.entries(row)) document.querySelector(`[data-column="${name}"]`).value = text;
        document.getElementById("form").dispatchEvent(new Event("input"));
        return [document.getElementById("risk").dataset.risk, document.getElementById("note").textContent];
    }"""
    records = rows.astype(object).where(rows.notna(), "").astype(str).to_dict("records")
    risks, notes = zip(*(page.evaluate(fill_form, record) for record in records), strict=True)
    expected = saved.score(rows)
    np.testing.assert_allclose(np.array(risks, float), expected.risk, rtol=1e-9)
    assert [bool(note) for note in notes] == (expected.note != "").tolist()
    return expected.risk


def simulate_patients(row_count=600):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "troponin": rng.lognormal(-0.5, 0.7, row_count).round(2),
            "smoker": rng.integers(0, 2, row_count),
            "ward": ["hamlet", *rng.choice(["east", "west"], row_count - 1)],
        }
    )
    return as_categories(table.assign(died=1 * (rng.random(row_count) < expit(table.troponin + table.smoker - 3))))


@pytest.mark.parametrize("kind", ["logistic", "cox", "competing"])
def test_risks_match_score(open_calculator, kind):
    saved = open_model(FORMAT_1_DIRECTORY / f"{kind}.json")
    rows = [
        [61.5, 2.0, "east", "F"],
        [18.0, 0.1, "west", "M"],
        [99.0, None, HOSTILE_LEVEL, "M"],
        [None, 7.5, None, "F"],
        [115.0, -9, "east", "F"],
        [45.0, -1.0, "east", "F"],
        [450.0, 1.0, "east", "F"],
        [None, None, None, None],
    ]
    page = open_calculator(saved)
    risks = assert_matches_score(page, saved, pd.DataFrame(rows, columns=["age", "dose", "ward", "sex"]))
    assert risks.notna().tolist() == [True] * 5 + [False] * 3
    assert page.locator("img").count() == 0


def test_decimal_comma_typed_key_by_key(open_calculator, fit_model):
    *_, saved = fit_model(simulate_patients())
    page = open_calculator(saved)
    page.select_option("[data-column=smoker]", label="Yes (1)")
    page.select_option("[data-column=ward]", label="Another, not listed")
    field = page.locator("[data-column=troponin]")
    typed = {"0,3": 0.3, "0.3": 0.3, ",3": 0.3, "0,300": 0.3, "1,25": 1.25, "1,250": "?x", "0,3,1": "?x", "0x1": "?x"}
    for text, value in typed.items():
        field.clear()
        field.press_sequentially(text)
        [expected] = saved.score(pd.DataFrame({"troponin": [value], "smoker": 1, "ward": "hamlet"})).risk
        assert read_risk(page) == pytest.approx(expected, nan_ok=True), text
        assert np.isnan(expected) == isinstance(value, str)


EXPRESSIONS = [
    "weight / (height / 100) ** 2",
    "-age // 7 + age % -4 + round(age / 2)",
    "log(age - 40) + sqrt(weight) - abs(log10(height)) + log2(exp(floor(weight / 40) - ceil(height / 90)))",
    "max(age, weight, 60) - min(age, 50) + 1 / (age % 5)",
    "40 <= age < weight",
    "not (age > 60 or weight > 80) and height != 170",
    "coalesce(weight, height - 100) + is_missing(weight)",
    "if_else(smoker, age, 0) + (smoker == true)",
    "if_else(age > 60, 'old', if_else(weight > 80, 'heavy', 'neither'))",
    "ward in ['EAST', 'north'] or age not in [50, 51]  and ward == 'west'",
    "stage >= 'II'",
    "stage == 3 or 'I' == stage",
    "(seen - born) / 365.25 + year(born) / 100",
    "seen < '2021-06-13'",
    "age_group == '50 to <70' and age_group > '<50'",
]


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_derived_predictor_matches_python(open_calculator, fit_model, expression):
    rng = np.random.default_rng(1)
    row_count = 300
    table = pd.DataFrame(
        {
            "age": rng.integers(30, 90, row_count),
            "height": rng.normal(170, 9, row_count).round(),
            "weight": np.where(rng.random(row_count) < 0.2, np.nan, rng.normal(78, 13, row_count).round(1)),
            "smoker": pd.Categorical(rng.choice(["no", "yes"], row_count)),
            "ward": pd.Categorical(rng.choice(["east", "north", "west", None], row_count)),
            "stage": rng.integers(1, 4, row_count),
            "born": pd.Timestamp("1950-01-01") + pd.to_timedelta(rng.integers(0, 9000, row_count), "D"),
            "seen": pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 400, row_count), "D"),
            "died": rng.integers(0, 2, row_count),
        }
    )
    variables = {
        "height": {"range": [155, 220], "unit": "cm"},
        "stage": {"levels": {1: "I", 2: "II", 3: "III"}},
        "age_group": {"source": "age", "cuts": [50, 70]},
        "derived": {"expression": expression},
    }
    predictors = ["derived", "age_group", "height"]
    cohort, model, saved = fit_model(table, variables=variables, predictors=predictors, allow=["derived"])
    rows = table.assign(stage=cohort.column("stage"), born=table.born.dt.date, seen=table.seen.dt.date)[:30]
    page = open_calculator(saved)
    risks = assert_matches_score(page, saved, rows[list(saved.input_schema.columns)])
    np.testing.assert_allclose(risks, model.predict_risk(cohort.X[:30]))
    assert f"height ({saved.input_schema.columns['height'].unit})" in page.inner_text("form")
