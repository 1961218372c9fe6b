import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import SMOTE
from scipy.special import expit
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from analysis_lib.data import Source, define_cohort
from analysis_lib.errors import InputError
from analysis_lib.evaluate import make_folds
from analysis_lib.resample import SAMPLERS
from analysis_lib.workflows.audit import Claim, Recipe, audit_claim
from analysis_lib.workflows.audit import text as audit_text
from analysis_lib.workflows.audit.recipe import MODELS
from analysis_lib.workflows.audit.runs import permute_outcome

FOLDS = StratifiedKFold(5, shuffle=True, random_state=1)


def simulate_data(rows=600, width=5, effect=0.7, intercept=-1.8):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(rows, width)).round(3)).add_prefix("x")
    return X, 1 * (random.random(rows) < expit(intercept + effect * X.x0.to_numpy()))


def compute_published_scores(model, X, y, scores=("accuracy", "f1"), side="test"):
    result = cross_validate(model, X, y, cv=FOLDS, scoring=scores, return_train_score=True)
    return {
        name.split("_")[0] if name != "roc_auc" else "auc": f"{result[f'{side}_{name}'].mean():.3f}" for name in scores
    }


def run_audit(X, y, claim, recipe, average=None, **options):
    cohort = define_cohort(Source(X.assign(y=y), "a.csv", ""), outcome="y", stop=False, **options)
    return audit_claim(cohort, Claim.parse(claim), recipe, average)


def get_conclusion(audit):
    return " ".join(audit_text.describe_conclusion(audit))


def test_leakage_free_scores_match_scikit_learn():
    X, y = simulate_data()
    audit = run_audit(X, y, {"f1": 0.2}, Recipe(settings={"C": "0.1"}, sampler="weights", select=2, threshold=0.55))
    model = make_pipeline(StandardScaler(), SelectKBest(k=2), LogisticRegression(C=0.1, class_weight="balanced"))
    folds = [(fold.train, fold.test) for fold in make_folds(y)]
    risk, scores = (
        cross_val_predict(model, X, y, cv=folds, method="predict_proba")[:, 1],
        audit.procedures["honest"].scores,
    )
    assert scores["f1"].value == pytest.approx(f1_score(y, risk > 0.55))
    assert scores["auc"].value == pytest.approx(roc_auc_score(y, risk))
    assert scores["average_precision"].value == pytest.approx(average_precision_score(y, risk))
    assert audit.majority["accuracy"] == pytest.approx(1 - y.mean())


def test_leakage_free_claim_is_reproduced():
    X, y = simulate_data()
    audit = run_audit(X, y, compute_published_scores(DecisionTreeClassifier(random_state=1), X, y), Recipe("tree"))
    assert not audit.doubted
    assert "did not exceed the range" in get_conclusion(audit)


@pytest.mark.slow
def test_resampling_before_the_split_is_found_and_noise_does_as_well():
    X, y = simulate_data(effect=0)
    claim = compute_published_scores(
        KNeighborsClassifier(), *SMOTE(random_state=1).fit_resample(X, y), ("accuracy", "recall", "f1")
    )
    audit = run_audit(X, y, claim, Recipe("nearest-neighbours", sampler="smote"))
    assert audit.doubted
    assert audit.likeliest_alternatives[0] == "resampling"
    assert audit.reaches_claim(audit.permuted["resampling"])
    assert audit.permuted["honest"].scores["auc"].low < 0.5 < audit.permuted["honest"].scores["auc"].high


def test_selecting_before_the_split_is_found():
    X, y = simulate_data(100, 600, effect=0, intercept=0)
    claim = compute_published_scores(
        LogisticRegression(), SelectKBest(k=15).fit_transform(X, y), y, ("accuracy", "roc_auc")
    )
    audit = run_audit(X, y, claim, Recipe(select=15))
    assert audit.doubted
    assert audit.likeliest_alternatives[0] == "selecting"


def test_scoring_on_the_training_rows_is_found():
    X, y = simulate_data()
    claim = compute_published_scores(DecisionTreeClassifier(max_depth=8), X, y, side="train")
    assert run_audit(X, y, claim, Recipe("tree", {"max_depth": "8"})).likeliest_alternatives == ["training"]


def test_duplicates_across_folds_are_found():
    X, y = simulate_data(300)
    X, y = pd.concat([X, X], ignore_index=True), np.r_[y, y]
    audit = run_audit(X, y, compute_published_scores(DecisionTreeClassifier(), X, y), Recipe("tree"))
    assert audit.doubted
    assert audit.likeliest_alternatives[0] == "copies"
    assert audit.permuted["copies"].scores["auc"].low > 0.75


@pytest.mark.slow
@pytest.mark.parametrize(("strength", "expected"), [(8, "reveals the outcome (later)"), (2.4, "only with later")])
def test_post_outcome_column_is_reported(strength, expected):
    X, y = simulate_data()
    X["later"] = strength * y + np.random.default_rng(1).normal(size=len(y))
    claim = compute_published_scores(LogisticRegression(), X, y)
    assert expected in get_conclusion(run_audit(X, y, claim, Recipe()))
    assert "did not exceed the range" in get_conclusion(run_audit(X, y, claim, Recipe(), allow="later"))


def test_best_of_many_splits_is_found():
    X, y = simulate_data(400)
    best = max(
        roc_auc_score(y[test], LogisticRegression().fit(X.iloc[train], y[train]).decision_function(X.iloc[test]))
        for seed in range(12)
        for train, test in StratifiedKFold(5, shuffle=True, random_state=seed).split(X, y)
    )
    assert run_audit(X, y, {"auc": f"{best:.3f}"}, Recipe(test_share=0.2)).likeliest_alternatives == ["luck"]


def test_already_resampled_table_cannot_support_claim():
    X, y = SMOTE(random_state=0).fit_resample(*simulate_data())
    audit = run_audit(X, y, compute_published_scores(KNeighborsClassifier(), X, y), Recipe("nearest-neighbours"))
    assert audit.doubted
    assert "could not be checked" in get_conclusion(audit)


@pytest.mark.slow
def test_weighted_averages_are_recognised_unless_the_event_is_stated():
    X, y = simulate_data()
    claim = compute_published_scores(LogisticRegression(), X, y, ("accuracy", "recall_weighted", "f1_weighted"))
    assert "as prevalence-weighted averages" in get_conclusion(run_audit(X, y, claim, Recipe()))
    assert "did not exceed the range" in get_conclusion(run_audit(X, y, claim, Recipe(), "weighted"))
    assert run_audit(X, y, claim, Recipe(), "event").doubted


@pytest.mark.slow
def test_alternative_beyond_sampling_error_is_not_called_consistent():
    X, y = simulate_data()
    audit = run_audit(X, y, {"precision": "0.96", "recall": "0.96"}, Recipe("tree"))
    assert audit.procedures["training"].scores["recall"].value == 1
    assert audit.likeliest_alternatives == ["training"]
    assert run_audit(*simulate_data(4000), {"recall": "0.96"}, Recipe("tree")).get_relation("training") == "higher"
    assert run_audit(X, y, {"recall": "1.00"}, Recipe("tree")).get_relation("training") == "consistent"


def test_alternative_below_the_claim_is_lower_whatever_the_matching_tolerance():
    audit = run_audit(*simulate_data(400), {"auc": "0.97"}, Recipe(test_share=0.2))
    assert audit.comparisons["luck"] == "match"
    assert audit.get_relation("luck") == "lower"
    assert audit.procedures["luck"].scores["auc"].high < 0.97


@pytest.mark.parametrize("settings", [{"n_estimators": "10"}, {"max_depth": None, "ccp_alpha": "0.01"}])
def test_hyperparameters_are_stated_without_code(settings):
    recipe = Recipe("random-forest", settings)
    sentence = audit_text.describe_hyperparameters(recipe)
    assert all(value in sentence for value in settings.values() if value)
    assert [word for word in ("=", "n_estimators", "max_depth", "None") if word in sentence] == []
    assert audit_text.describe_recipe(recipe) == MODELS["random-forest"]


@pytest.mark.parametrize("assumed", [frozenset(), frozenset({"model"})])
def test_assumed_model_is_not_labelled_as_stated(assumed):
    recipe = Recipe("tree", assumed=assumed)
    audit = run_audit(*simulate_data(), {"f1": 0.5}, recipe)
    for sentences in (audit_text.describe_conclusion(audit), audit_text.describe_assumptions(recipe)):
        assert ("assumed" in " ".join(sentences)) == bool(assumed)


def test_unreproduced_claim_is_reported():
    X, y = simulate_data()
    assert "No alternative procedure reached it" in get_conclusion(run_audit(X, y, {"auc": 0.99}, Recipe()))


@pytest.mark.slow
@pytest.mark.parametrize(("model", "sampler"), list(zip([*MODELS, "tree", "logistic"], SAMPLERS, strict=True)))
def test_models_and_samplers_accept_missing_values_categories_and_surveys(model, sampler):
    X, y = simulate_data(300, effect=2.5, intercept=-1.5)
    random = np.random.default_rng(1)
    X = X.mask(random.random(X.shape) < 0.05).assign(
        **{"ward [a<b]": pd.Categorical(random.choice(["a", "b", "c", None], 300))},
        w=random.integers(0, 5, 300),
        family=np.arange(300) // 2,
        region=np.arange(300) // 100,
    )
    settings = {"n_estimators": "5"} if model in ("random-forest", "extra-trees", "xgboost") else {}
    recipe = Recipe(model, settings, sampler, folds=3)
    audit = run_audit(X, y, {"auc": 0.6}, recipe, weights="w", group="family", strata="region")
    assert audit.procedures["honest"].scores["auc"].low > 0.5
    assert audit.consistency.prevalence == pytest.approx(np.average(y, weights=X.w))
    assert not audit.failures


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ("tree", {"max_dept": "3"}, "Did you mean 'max_depth'"),
        ("tree", {"max_depth": "deep"}, "`settings` do not suit"),
    ],
)
def test_bad_settings_are_refused(model, settings, message):
    with pytest.raises(InputError, match=message):
        run_audit(*simulate_data(), {"f1": 0.5}, Recipe(model, settings))


def test_permutation_preserves_within_group_agreement():
    groups = np.random.default_rng(0).integers(300, size=1000)
    y = 1 * (groups % 4 == 0)
    shuffled = permute_outcome(y, groups, 0)
    assert (pd.Series(shuffled).groupby(groups).nunique() == 1).all()
    assert abs(np.corrcoef(y, shuffled)[0, 1]) < 0.15
