"""The tables shared with the road-traffic study are checked in its tests."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

from analysis_lib.data.simulate.mental_health import compute_true_risk, simulate
from analysis_lib.evaluate import hold_out

ROWS = 6000


def read_table(run, name):
    return pd.read_csv(run.folder / "tables" / f"{name}.csv", index_col=0)


@pytest.fixture(scope="module")
def chapter(run_study):
    return run_study("mental-health", rows=ROWS)


def test_only_leaked_model_is_perfect(chapter):
    replication, results = chapter.results["replication"], chapter.results["results"]
    assert replication["f1"] < 0.7
    assert replication["f1_leaked"] == 1
    assert read_table(chapter, "leak").Accuracy.tolist() == pytest.approx([replication["accuracy"], 1, 1])
    assert results["auc"] == pytest.approx(results["best_possible_auc"], abs=0.02)


def test_chapter_tables_match_reference(chapter):
    # The paper quotes these four for random over-sampling.
    printed = read_table(chapter, "printed").loc["Over-sampling", ["Accuracy", "Recall", "Precision", "F1"]]
    assert printed.tolist() == pytest.approx([0.54, 0.5467, 0.6347, 0.5874], abs=1e-4)

    patients = simulate(ROWS)
    y = (patients.pop("treatment") == "medication").to_numpy(int)
    sample_rows = np.random.default_rng(0).permutation(ROWS)
    train, test = train_test_split(sample_rows, test_size=0.2, stratify=y[sample_rows], random_state=0)
    dummies = pd.get_dummies(patients).to_numpy(float)
    risk = LogisticRegression(solver="newton-cholesky").fit(dummies[train], y[train]).predict_proba(dummies[test])
    reported = read_table(chapter, "published_scores").AUC["No correction"]
    assert reported == pytest.approx(roc_auc_score(y[test], risk[:, 1]), abs=1e-3)

    [fold] = hold_out(y)
    results = chapter.results["results"]
    curve = read_table(chapter, "learning_curve")
    assert results["best_possible_auc"] == pytest.approx(
        roc_auc_score(y[fold.test], compute_true_risk(patients)[fold.test])
    )
    assert curve.index[-1] == len(fold.train)
    assert curve["AUC lost"][500] == pytest.approx(results["auc"] - curve.AUC[500])


@pytest.mark.slow
def test_planted_leak_is_not_reported_as_finding(run_study, tmp_path):
    simulate(600)[["age", "diagnosis", "cause", "treatment"]].to_csv(tmp_path / "a.csv", index=False)
    parameters = {"outcome": "treatment", "event": "medication", "corrections": ["enn"], "folds": 2}
    run = run_study("mental-health", data=tmp_path / "a.csv", replicate=True, **parameters)
    assert "copy" not in re.search('<div class="answer">.*?</div>', run.report, re.DOTALL)[0]
    assert "that we planted" in run.report
    assert run.results["replication"]["f1_leaked"] == 1


def test_nhanes(run_study, nhanes):
    run = run_study(
        "mental-health",
        **nhanes,
        outcome="treatment",
        event="medication",
        subset={"treatment": ["medication", "professional"]},
        exclude="SEQN",
    )
    assert (run.results["data"]["rows"], run.results["data"]["events"]) == (915 + 519, 915)
    assert 0.65 < run.results["results"]["auc"] < 0.85
    assert run.results["replication"] == {}
    assert "psychotherapy" not in run.report
