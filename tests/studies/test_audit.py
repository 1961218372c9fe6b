import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from analysis_lib import PROJECT
from analysis_lib.errors import InputError
from analysis_lib.evaluate import make_folds


def read_table(run, name):
    return pd.read_csv(run.folder / f"tables/{name}.csv", index_col=0)


def test_leaky_claim_on_noise(run_study, tmp_path):
    random = np.random.default_rng(0)
    X, y = pd.DataFrame(random.normal(size=(800, 6)).round(3)).add_prefix("x"), 1 * (random.random(800) < 0.1)
    X.assign(y=y, id=range(800)).to_csv(tmp_path / "noise.csv", index=False)
    claim = {"accuracy": "94%", "f1": "0.94"}
    run = run_study("audit", data=tmp_path / "noise.csv", outcome="y", claim=claim, model="tree", sampler="over")

    results = run.results["results"]
    prefixes, ends = ("honest", "leaky", "shuffled", "majority"), ("", "_low", "_high")
    assert all(results[f"{prefix}_{name}{end}"] is not None for prefix in prefixes for name in claim for end in ends)
    assert results["honest_f1"] < 0.25 < 0.9 < min(results["leaky_f1"], results["shuffled_f1"])
    assert (results["doubted"], results["reached_by_resampling"], results["reached_by_luck"]) == (True, True, False)
    assert read_table(run, "shortcuts").loc["Resampling before the split"].iloc[-1] == "consistent"
    assert set(read_table(run, "estimates").index) == set(run.results["titles"])
    assert [finding["column"] for finding in run.results["findings"]] == ["id"]

    folds = [(fold.train, fold.test) for fold in make_folds(y)]
    plain = accuracy_score(y, cross_val_predict(make_pipeline(StandardScaler(), LogisticRegression()), X, y, cv=folds))
    honest = read_table(run, "honest").loc["Accuracy"]
    assert honest[["Logistic regression", "Majority class"]].tolist() == pytest.approx([plain, 1 - y.mean()])
    # An unpruned tree fits its training data perfectly.
    for name in ("shortcuts", "shuffled"):
        assert read_table(run, name).loc["Evaluation on the training data", "F1 score"] == 1


def test_road_traffic_figures_need_no_data(run_study):
    run = run_study("audit", **yaml.safe_load((PROJECT / "book/reruns/audit/road-traffic.yml").read_text("utf-8")))
    assert run.results["results"]["possible"]
    assert run.results["results"]["majority_recall"] == 0
    assert read_table(run, "readings")["Compatible with the observed prevalence"].tolist() == [True, False, True, False]
    # With equal precision and recall there are as many false positives as false negatives.
    low, high = map(float, read_table(run, "implied").loc["Accuracy", "At the observed prevalence"].split(" to "))
    assert low <= 1 - 2 * 0.14 * 670 / 55279 <= high < low + 0.002
    assert "Simulated" not in run.report


def test_split_is_stated_once(run_study):
    with pytest.raises(InputError, match="not both"):
        run_study("audit", claim={"f1": "0.9"}, rows=100, events=10, folds=5, test_share=0.2)
