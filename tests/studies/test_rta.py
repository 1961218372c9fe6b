"""One cell of each displayed table is recomputed with pandas, scikit-learn and imbalanced-learn."""

import re

import docx
import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import RandomOverSampler
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler

from analysis_lib.data import define_cohort, open_source
from analysis_lib.data.simulate.rta import simulate
from analysis_lib.errors import InputError
from analysis_lib.evaluate import make_folds
from analysis_lib.report.bibliography import load_bibliography

STATS19_AMOUNTS = ["Age_of_Casualty", "Number_of_Vehicles", "Speed_limit"]
UNCORRECTED = ("Logistic regression", "No correction")
WEIGHTED = ("Logistic regression", "Class weights")


def read_table(run, name, levels=1):
    return pd.read_csv(run.folder / "tables" / f"{name}.csv", index_col=list(range(levels))).sort_index()


def extract_answer(run):
    return re.search('<div class="answer">.*?</div>', run.report, re.DOTALL)[0]


@pytest.fixture(scope="module")
def chapter(run_study):
    return run_study("rta", rows=6000, n_trees=10, predictors=["age", "pattern"])


def test_chapter_reports_leaked_and_valid_scores(chapter):
    replication, results = chapter.results["replication"], chapter.results["results"]
    assert min(replication["f1"], 0.2 + replication["f1_shuffled"]) > 0.75 > 0.3 > replication["f1_inside"]
    assert results["auc_low"] < results["auc"] < results["auc_high"] < 0.99
    assert results["mean_risk"] == pytest.approx(670 / 55_279, rel=0.1)
    assert "loses most with Pattern of injury" in chapter.report
    assert "simulated participants" in extract_answer(chapter)


def test_chapter_tables_match_reference(chapter):
    patients = simulate(6000)
    replication = chapter.results["replication"]
    died = (patients.outcome == "died").to_numpy(int)
    severe = (patients.severity == "severe").to_numpy()
    men = read_table(chapter, "by_outcome", 2).loc["Sex", "male"].iloc[0]
    assert men.startswith(f"{died[patients.sex == 'male'].sum()} (")
    assert read_table(chapter, "severity").Risk["Severe"] == pytest.approx(died[severe].mean())
    smote = read_table(chapter, "published_all", 3).F1["XGBoost", "SMOTE"]
    assert list(smote) == pytest.approx([replication["f1"], replication["f1_inside"]])
    assert list(read_table(chapter, "beside_the_paper", 2).loc["SMOTE", "F1"]) == pytest.approx([0.86, *smote])

    standardised = StandardScaler().fit_transform(np.c_[patients.age, patients.pattern.cat.codes])
    for name, rows in {"published_all": died >= 0, "published_severe": severe}.items():
        X, y = RandomOverSampler(random_state=0).fit_resample(standardised[rows], died[rows])
        train, test = next(StratifiedKFold(3, shuffle=True, random_state=0).split(X, y))
        predicted = ExtraTreesClassifier(2, random_state=0).fit(X[train], y[train]).predict(X[test])
        reported = read_table(chapter, name, 3).MCC["Extra-Trees", "Over-sampling", "before"]
        assert reported == pytest.approx(metrics.matthews_corrcoef(y[test], predicted))


def simulate_ward(rows, seed, baseline=-2.0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"sex": rng.choice(["f", "m"], rows), "site": rng.choice(["arm", "head", "leg"], rows)})
    risk = expit(baseline + 0.7 * (table.sex == "m") + 2 * (table.site == "head"))
    return table.assign(died=(rng.random(rows) < risk).astype(int))


def predict_reference_risks(train, test, **settings):
    """Predict with a ridge of C = 2.5², which corresponds to a prior standard deviation of 2.5."""
    fitted = LogisticRegression(C=2.5**2, tol=1e-10, solver="newton-cholesky", **settings)
    fitted.fit(pd.get_dummies(train[["sex", "site"]]), train.died)
    return fitted.predict_proba(pd.get_dummies(test[["sex", "site"]]))[:, 1]


def fit_calibration(risk, y):
    return LogisticRegression(C=np.inf, tol=1e-10, solver="newton-cholesky").fit(logit(risk)[:, None], y)


@pytest.fixture(scope="module")
def two_files(run_study, tmp_path_factory):
    directory = tmp_path_factory.mktemp("files")
    first = simulate_ward(4500, 0)
    second = simulate_ward(1000, 1, baseline=-3.5)
    first.to_csv(directory / "this_year.csv", index=False)
    with pd.ExcelWriter(directory / "next_year.xlsx") as workbook:
        first.head(50).to_excel(workbook, sheet_name="pilot", index=False)
        second.to_excel(workbook, sheet_name="main", index=False)
    files = {"data": directory / "this_year.csv", "test_data": directory / "next_year.xlsx", "test_sheet": "main"}
    run = run_study("rta", **files, outcome="died", corrections=["weights", "under"])
    cohort = define_cohort(open_source(files["data"], "rta"), outcome="died")
    return run, first, second, make_folds(cohort.y, cohort.groups, 3)


def test_user_file_tables_match_reference(two_files):
    run, table, _, folds = two_files
    y = table.died.to_numpy()
    (uncorrected, weighted, recalibrated) = np.zeros((3, len(table)))
    for fold in folds:
        train, test = table.iloc[fold.train], table.iloc[fold.test]
        uncorrected[fold.test] = predict_reference_risks(train, test)
        weighted[fold.test] = predict_reference_risks(train, test, class_weight="balanced")
        calibration = fit_calibration(predict_reference_risks(train, train, class_weight="balanced"), train.died)
        recalibrated[fold.test] = calibration.predict_proba(logit(weighted[fold.test])[:, None])[:, 1]
    brier = metrics.brier_score_loss(y, uncorrected)
    at_head = table.site == "head"
    expected = {
        ("training_rows", "Under-sampling", "n"): round(2 * np.mean([y[fold.train].sum() for fold in folds])),
        ("calls", WEIGHTED, "Recall"): metrics.recall_score(y, weighted > 0.5),
        ("call_summaries", UNCORRECTED, "MCC"): metrics.matthews_corrcoef(y, uncorrected > 0.5),
        ("ranking", UNCORRECTED, "Brier score"): brier,
        ("calibration", WEIGHTED, "Mean risk"): weighted.mean(),
        ("differences", ("Brier score", "Class weights"), UNCORRECTED[0]): metrics.brier_score_loss(y, weighted)
        - brier,
        ("recalibrated", WEIGHTED, "Mean risk"): recalibrated.mean(),
        ("subgroups", "site: head", "Observed"): y[at_head].mean(),
        ("subgroups", "site: head", "Mean risk"): uncorrected[at_head].mean(),
    }
    for (name, row, column), value in expected.items():
        reported = read_table(run, name, 1 if isinstance(row, str) else 2)[column][row]
        assert float(reported) == pytest.approx(value, abs=1e-4), name
    assert run.results["results"]["guessing_f1"] == pytest.approx(metrics.f1_score(y, np.ones_like(y)))

    dummies = pd.get_dummies(table[["sex", "site"]], drop_first=True)
    unpenalised = LogisticRegression(C=np.inf, tol=1e-10, solver="newton-cholesky").fit(dummies, y)
    ratios = pd.to_numeric(
        read_table(run, "odds_ratios", 2).filter(regex="(?i)^(odds ratio|adjusted)").iloc[:, 0], "coerce"
    )
    assert np.nanmax(abs(np.log(ratios["sex"]))) == pytest.approx(unpenalised.coef_[0, 0], abs=1e-3)


def test_external_validation_is_scored_and_reported_first(two_files):
    run, first, second, _ = two_files
    y = second.died
    risk = predict_reference_risks(first, second)
    expected = {
        ("test_calls", "Precision"): metrics.precision_score(y, risk > 0.5),
        ("test_call_summaries", "Accuracy"): metrics.accuracy_score(y, risk > 0.5),
        ("test_ranking", "AUC"): metrics.roc_auc_score(y, risk),
        ("test_calibration", "Calibration slope"): fit_calibration(risk, y).coef_[0, 0],
    }
    for (name, column), value in expected.items():
        assert float(read_table(run, name, 2)[column][UNCORRECTED]) == pytest.approx(value, abs=1e-3), name
    assert run.results["results"]["test_mean_risk"] == pytest.approx(risk.mean(), abs=1e-4)
    answer = extract_answer(run)
    assert answer.index("(n = 1,000)") < answer.index("too high to use there") < answer.index("cross-validated AUC")
    assert "With logistic regression, the mean predicted risk" in answer
    assert run.results["replication"] == {}
    assert not re.search("Korea|Exercises|Simulated data|SMOTE before", run.report)


def test_manuscript_cites_each_method_and_reports_external_validation(two_files):
    paragraphs = [paragraph.text for paragraph in docx.Document(two_files[0].folder / "manuscript.docx").paragraphs]
    headings = ["Participants", "Classification", "Effect of the corrections", "External validation", "References"]
    assert sorted(headings, key=paragraphs.index) == headings
    references = " ".join(paragraphs[paragraphs.index("References") :])
    # No predictor is continuous, so splines (harrell2015) were not used.
    expected = {"lundberg2017": True, "breiman2001": True, "lecessie1992": True, "harrell2015": False}
    assert {key: load_bibliography()[key].title in references for key in expected} == expected
    [abstract] = [text for text in paragraphs if text.startswith("Results.")]
    assert abstract.index("4,500") < abstract.index("(n = 1,000)")
    assert not re.search(r"\.xlsx|\.csv|died = ", " ".join(paragraphs))


def test_no_corrections_omits_their_text_and_high_auc_warns(run_study, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(400, 4)).round(2)).add_prefix("assay")
    table.assign(y=(table.sum(axis=1) > 1).astype(int)).to_csv(tmp_path / "a.csv", index=False)
    run = run_study("rta", data=tmp_path / "a.csv", outcome="y", corrections=[], models=[], test_share=0.3)
    cohort = define_cohort(open_source(tmp_path / "a.csv", "rta"), outcome="y")
    opening = cohort.doubt(run.results["results"]["auc"])[:20]
    assert opening
    assert extract_answer(run).index(opening) < extract_answer(run).index("logistic regression")
    assert not re.search(
        "fair comparator|Can recalibration|Discards majority|SHAP values explain|<h3[^>]*>External", run.report
    )


def test_british_road_casualties(run_study, shared_data):
    file = shared_data / "stats19_2017.csv.gz"
    parameters = {"data": file, "outcome": "Casualty_Severity", "event": [1], "group": "Accident_Index"}
    parameters["missing_codes"] = {"Age_of_Casualty": -1}
    with pytest.raises(InputError, match=r"'Accident_Severity'.*\[leak\]"):
        run_study("rta", **parameters)
    codes = list(pd.read_csv(file, nrows=0).columns.drop(STATS19_AMOUNTS))
    run = run_study("rta", **parameters, exclude="Accident_Severity", categorical=codes, folds=3, corrections=[])
    assert run.results["results"]["auc"] >= 0.84
    assert run.results["results"]["mean_risk"] == pytest.approx(1793 / 170_993, rel=0.1)
