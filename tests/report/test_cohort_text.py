"""Criteria, derived variables and outcomes in words. The wording carries the logic here, so it is asserted."""

import re

import numpy as np
import pandas as pd
import pytest

from analysis_lib.data import Codebook, define_cohort, open_source
from analysis_lib.report.cohort_text import describe_selection, request_labels, request_level_names
from analysis_lib.report.expression_text import describe_condition, describe_expression
from analysis_lib.report.preparation_text import describe_preparation
from analysis_lib.report.terms import describe_outcome, get_outcome_groups, is_outcome_named

ROW_COUNT = 200
CODEBOOK = Codebook(
    labels={"age": "Age", "sex": "Sex", "wt": "Weight", "ht": "Height", "seen": "Date of entry"},
    units={"age": "years", "wt": "kg", "ht": "cm"},
    values={"sex": {1: "male", 2: "female"}, "swapped": {1: "0", 2: "1"}},
)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("AGE >= 35 and sex == 2", "age of at least 35 years and sex recorded as “female”"),
        ("35 > age", "age below 35 years"),
        ("18 <= age < 65", "age of at least 18 and below 65 years"),
        ("not 18 <= age < 65", "age below 18 years or age of at least 65 years"),
        ("not (age > 9 or is_missing(wt))", "age of at most 9 years and a recorded value of weight"),
        ("a != 1 and (b < 0 or not c)", "a other than 1 and (either b below 0 or c recorded as “no”)"),
        ("not sex in [1, 2]", "sex other than “male” or “female”"),
        ("swapped == 1", "swapped recorded as “1”"),
        ("seen >= '2021-06-13'", "date of entry on or after 2021-06-13"),
    ],
)
def test_condition_keeps_its_logic(expression, expected):
    assert describe_condition(expression, CODEBOOK) == expected


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("days / 365.25", "days divided by 365.25"),
        ("wt / (ht / 100) ** 2", "weight (kg) / (height (cm) / 100)²"),
        ("a - (b - c) * -2", "a − (b − c) × (−2)"),
        ("a / (b * c)", "a / (b × c)"),
        ("(a ** b) ** c", "(a ^ b) ^ c"),
        ("log(a + 1)", "the natural logarithm of (a + 1)"),
        ("a // 12", "a divided by 12, rounded down"),
        (
            "if_else(a > 1, 'x', if_else(b, 'y', 'z'))",
            "“x” for a above 1, otherwise “y” for b recorded as “yes”, and otherwise “z”",
        ),
    ],
)
def test_formula_keeps_its_precedence(expression, expected):
    assert describe_expression(expression, CODEBOOK) == expected


@pytest.fixture
def make_cohort(tmp_path):
    def make(columns, **options):
        random = np.random.default_rng(0)
        table = pd.DataFrame({"age": random.integers(20, 90, ROW_COUNT), "t": random.uniform(1, 9, ROW_COUNT)})
        for name, values in columns.items():
            table[name] = random.permutation(np.resize(np.array(values, object), ROW_COUNT))
        table.to_csv(tmp_path / "table.csv", index=False)
        source = open_source(str(tmp_path / "table.csv"), "predict")
        return define_cohort(source, **{"outcome": next(iter(columns)), "predictors": ["age"]} | options)

    return make


def test_changed_values_are_counted_and_notation_is_not(make_cohort):
    columns = {"y": [0, 1], "a": [*range(18), "NA", 999], "b": [*range(1, 19), "<0.5", 70]}
    variables = {"b": {"range": [None, 50]}, "c": {"expression": "log(a)"}}
    cohort = make_cohort(columns, predictors=["a", "b", "c"], missing_codes={"a": 999}, variables=variables)
    # One value in 20 is out of range, a code, undefined or below the limit; "NA" only spells a missing value.
    assert re.findall(r"n = (\d+)", " ".join(describe_preparation(cohort))) == ["10"] * 4


def test_author_is_asked_for_the_missing_labels_only(make_cohort):
    options = {"where": "bidx == 1", "subset": {"sex": 2}}
    variables = {"age": {"label": "Age"}, "sex": {"label": "Sex", "levels": {1: "male", 2: "female"}}}
    columns = {"y": [0, 1], "bidx": [1, 1, 2], "sex": [1, 2]}
    cohort = make_cohort(columns, **options, variables=variables)
    assert request_labels(cohort).endswith(": bidx.")
    assert request_level_names(make_cohort(columns, predictors=["age", "bidx", "sex"], variables=variables)).endswith(
        ": bidx."
    )
    assert "“female”" in describe_selection(cohort)[0]
    assert not request_labels(make_cohort(columns, **options, variables=variables | {"bidx": {"label": "Order"}}))


@pytest.mark.parametrize(
    ("columns", "options", "outcome", "groups"),
    [
        ({"died": [0, 1]}, {}, "death", ["Died", "Did not die"]),
        ({"relapsed": [0, 1]}, {}, "“relapsed”", ["“relapsed”", "No “relapsed”"]),
        ({"status": [1, 2]}, {"event": 2}, "the event coded 2 in “status”", ["“status” coded 2", "“status” coded 1"]),
        ({"class": ["benign", "malignant"]}, {"event": "malignant"}, "“malignant”", ["Malignant", "Benign"]),
        ({"y": [0, 1]}, {"variables": {"y": {"label": "Stroke"}}}, "stroke", ["Stroke", "No stroke"]),
        (
            {"y": [0, 1]},
            {"event": 0, "variables": {"y": {"label": "Stroke"}}},
            "stroke (coded 0)",
            ["Stroke coded 0", "Stroke coded 1"],
        ),
        ({"died": [0, 1]}, {"time": "t"}, "death", ["Died", "Censored without an event"]),
    ],
)
def test_outcome_is_a_noun_phrase(make_cohort, columns, options, outcome, groups):
    cohort = make_cohort(columns, **options)
    assert describe_outcome(cohort) == outcome
    assert is_outcome_named(cohort) == ("“" not in outcome)
    assert list(get_outcome_groups(cohort)) == groups
