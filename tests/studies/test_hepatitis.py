import re

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from analysis_lib.classify.cart import make_tree
from analysis_lib.data import define_cohort, open_source
from analysis_lib.errors import InputError
from analysis_lib.evaluate import make_folds
from analysis_lib.workflows.hepatitis.stability import bootstrap_trees


@pytest.fixture(scope="module")
def example_run(run_study):
    return run_study("hepatitis", repeats=1)


def read_table(run, name):
    return pd.read_csv(run.folder / "tables" / f"{name}.csv", index_col=0)


def test_reproduces_article_and_reports_held_out_accuracy(example_run):
    replication, results = example_run.results["replication"], example_run.results["results"]
    assert (replication["accuracy"], replication["root_threshold"]) == pytest.approx((141 / 155, 3.85), rel=1e-12)
    as_described = (replication["accuracy_as_described"], replication["root_threshold_as_described"])
    assert as_described == pytest.approx((145 / 155, 2.85), rel=1e-12)
    assert results["accuracy_low"] < 0.8 < results["accuracy_high"] < replication["accuracy"]
    assert "quick run" in example_run.report


def test_tables_match_direct_calculation(example_run):
    cohort = define_cohort(open_source(None, "hepatitis"))
    raw = cohort.table[cohort.X.columns].astype(float)
    y = cohort.y
    assert (
        read_table(example_run, "by_outcome").loc["Age", "Died (n = 32)"].startswith(f"{raw.age[y == 1].mean():.1f} (")
    )
    published = read_table(example_run, "as_published")
    assert list(published["Missing set to 1"]) == list(published["The article"])

    scores = read_table(example_run, "scores")
    assert scores.Accuracy["Null model"] == pytest.approx(123 / 155)
    reference = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), LogisticRegression())
    risk = cross_val_predict(reference, raw, y, cv=make_folds(y), method="predict_proba")[:, 1]
    assert scores["Brier score"]["Logistic regression"] == pytest.approx(np.mean((risk - y) ** 2), abs=1e-3)
    assert (
        read_table(example_run, "earlier_answers").Error["Our tree: most often used"]
        == f"{1 - scores.Accuracy['Tree']:.1%}"
    )
    # test_cart.py checks bootstrap_trees against a reference loop.
    stumps = bootstrap_trees(make_tree(4, least_rows=5), cohort, 40).root_splits
    assert read_table(example_run, "root_splits").iloc[0, 0] == pytest.approx(stumps.iloc[0])


@pytest.mark.slow
def test_auc_is_chance_on_noise(run_study, tmp_path):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(1500, 12))).add_prefix("x").assign(y=rng.random(1500) < 0.3)
    design = {"family": np.arange(1500) // 3, "region": np.arange(1500) // 300, "w": rng.random(1500) + 0.5}
    rows.assign(**design).to_csv(tmp_path / "noise.csv", index=False)
    parameters = {"outcome": "y", "group": "family", "weights": "w", "strata": "region", "imputation": "none"}
    run = run_study("hepatitis", data=tmp_path / "noise.csv", **parameters)
    assert run.results["results"]["auc"] == pytest.approx(0.5, abs=0.05)
    assert "region" not in run.results["predictors"]


def test_thresholds_and_leaves_disclose_no_small_group(run_study, tmp_path):
    rng = np.random.default_rng(0)
    income = np.r_[rng.integers(10_000, 60_000, 197), 71_234, 72_345, 73_456]
    rows = pd.DataFrame({"income": income, "y": (income > 70_000) | (rng.random(200) < 0.06)})
    rows.sample(frac=1, random_state=0).to_csv(tmp_path / "few.csv", index=False)
    run = run_study("hepatitis", data=tmp_path / "few.csv", outcome="y", replicate=True)
    assert list(read_table(run, "as_published").loc["Size of each branch"]) == ["–", "–"]
    assert run.results["replication"]["root_threshold"] is None
    thresholds = [int(threshold.replace(",", "")) for threshold in re.findall(r"income ≤ ([\d,]+)", run.report)]
    assert thresholds
    assert all(threshold % 100 == 0 and (income > threshold).sum() >= 5 for threshold in thresholds)


def test_nhanes_report_omits_example_content(run_study, nhanes):
    parameters = nhanes | {"outcome": "treatment", "event": "medication"}
    subset = {"treatment": ["medication", "professional"]}
    with pytest.raises(InputError, match=r"SEQN.*\[identifier\]"):
        run_study("hepatitis", **parameters, subset=subset)
    run = run_study("hepatitis", **parameters, subset=subset, exclude=["SEQN"])
    assert run.results["results"]["auc"] == pytest.approx(0.7, abs=0.05)
    assert run.results["replication"] == {}
    assert "possible-missing-code" in {finding["code"] for finding in run.results["findings"]}
    assert "hepatitis" not in run.report.lower()
