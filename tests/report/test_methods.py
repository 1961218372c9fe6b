"""Run each report's script in this process, and check its manuscript against the models that it fitted."""

import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from lifelines import KaplanMeierFitter
from scipy.special import expit

from analysis_lib import PROJECT
from analysis_lib.report import record
from analysis_lib.report.blocks import Heading, Paragraph, Picture, Points, Table

ROW_COUNT = 500
# What the manuscripts of earlier releases said, in place of the standard terms.
INFORMAL = re.compile(r"`|\b(rows?|gaps?|blanks?|challenger|honest\w*|held-out|learnt|afford\w*|nan|None\b(?! ))\b")


@pytest.fixture(scope="module")
def data_file(tmp_path_factory):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "age": random.normal(60, 10, ROW_COUNT).round(),
            "sex": random.choice(["female", "male"], ROW_COUNT),
            "year": random.integers(1990, 2010, ROW_COUNT),
            "albumin": random.normal(40, 5, ROW_COUNT).round(1),
            "clinic": random.integers(0, 60, ROW_COUNT),
            "w": random.integers(1, 4, ROW_COUNT),
        }
    )
    table["risk"] = expit((table.age - 66) / 9).round(3)
    table["died"] = 1 * (random.random(ROW_COUNT) < table.risk)
    event_time = random.exponential(4 / table.risk)
    censoring_time = random.uniform(2, 20, ROW_COUNT)
    table["years"] = np.minimum(event_time, censoring_time).round(2) + 0.01
    cause = random.choice(["relapse", "death"], ROW_COUNT, p=[0.7, 0.3])
    table["status"] = np.where(event_time < censoring_time, cause, "censored")
    table.loc[:2, "age"] = np.nan
    table.loc[10:49, "albumin"] = np.nan
    path = tmp_path_factory.mktemp("data") / "patients.csv"
    table.to_csv(path, index=False)
    return str(path)


@pytest.fixture
def run_report(data_file, monkeypatch):
    monkeypatch.setattr(record, "display", lambda bundle, **_: None)
    # Rendering the figures would take most of the time.
    monkeypatch.setattr("analysis_lib.rendering.render_png", lambda figure: b"")

    def run(name, **parameters):
        source = (PROJECT / f"notebooks/reports/{name}.py").read_text("utf-8")
        end_of_parameters = source.index("\n# %%", source.index('tags=["parameters"]'))
        namespace = {}
        exec(source[:end_of_parameters], namespace)
        namespace |= {"data": data_file, "unit_name": "patients", **parameters}
        exec(source[end_of_parameters:], namespace)
        result = SimpleNamespace(**namespace)
        result.sections = result.report.manuscript.assemble()
        result.methods = collect_subsections(result.sections["Methods"])
        check_structure(result.sections)
        return result

    return run


def collect_subsections(blocks):
    subsections = {}
    for block in blocks:
        if isinstance(block, Heading):
            heading = block.text
            subsections[heading] = ""
        elif isinstance(block, Paragraph):
            subsections[heading] += f"{block.text} "
    return subsections


def collect_text(blocks):
    for block in blocks:
        if isinstance(block, Table):
            yield from [block.caption, *block.notes, *block.header]
        elif isinstance(block, Picture):
            yield block.caption
        elif isinstance(block, Points):
            yield from block.items
        elif isinstance(block, Paragraph):
            yield block.text


def check_structure(sections):
    expected = ["", "Abstract", "Introduction", "Methods", "Results", "Discussion", "Declarations", "References"]
    assert list(sections) == [*expected, "Supplement"]
    assert [block.run_in_heading for block in sections["Abstract"] if isinstance(block, Paragraph)] == [
        "Methods",
        "Results",
    ]
    for block_type, noun, limit in ((Table, "Table", 5), (Picture, "Figure", 4)):
        items = [block for block in sections["Results"] if isinstance(block, block_type)]
        assert [item.label for item in items] == [f"{noun} {index + 1}" for index in range(len(items))]
        assert len(items) <= limit
    first_table = next(block for block in sections["Results"] if isinstance(block, Table))
    assert first_table.caption.startswith("Characteristics of the patients")
    body = [*sections["Abstract"], *sections["Methods"], *sections["Results"]]
    prose = " ".join(block.text for block in body if isinstance(block, Paragraph))
    for block in [*sections["Results"], *sections["Supplement"]]:
        if isinstance(block, Table | Picture):
            assert re.search(rf"{block.label}\b", prose), block.caption
    for noun in ("Table", "Figure"):
        first_citations = list(dict.fromkeys(map(int, re.findall(rf"{noun} S(\d+)", prose))))
        assert first_citations == sorted(first_citations)
    assert "Further details" not in prose
    cited = {int(number) for group in re.findall(r"\[([\d,–]+)\]", prose) for number in re.findall(r"\d+", group)}
    assert max(cited) == len(sections["References"][0].items)
    text = " ".join(collect_text([*body, *sections["Discussion"], *sections["Supplement"]]))
    assert INFORMAL.findall(text) == []
    assert not re.search(r"\b(1,99\d|2,00\d)\b", " ".join(str(each.rows) for each in body if isinstance(each, Table)))


PREDICT = {"outcome": "died", "predictors": ["age", "sex", "year", "albumin"], "folds": 2, "bootstraps": 0}


@pytest.mark.parametrize(
    "options",
    [
        {"penalty": "ridge", "bootstraps": 3, "curves": ["year"], "thresholds": [0.3], "subgroups": ["sex"]},
        {"penalty": "lasso", "challenger": False, "curves": [], "where": "age >= 45", "prevalence": 0.1},
        {"penalty": "none", "challenger": False, "group": ["clinic"], "weights": "w", "interactions": [["age", "sex"]]},
        {"model": "xgboost", "challenger": False, "predictors": ["sex", "year"], "duplicates": "keep"},
    ],
    ids=["ridge", "lasso", "survey", "xgboost"],
)
def test_predict_methods_match_the_fitted_model(run_report, options):
    run = run_report("predict", **PREDICT | options)
    methods = run.methods
    estimator = run.final_model.estimator_
    is_regression = run.saved.kind == "logistic"
    assert f"{len(run.cohort.y):,}" in methods["Data source and participants"]
    assert ("age of at least 45" in methods["Data source and participants"]) == ("where" in options)
    assert ("XGBoost" in methods["Model development"]) == ("XGBoost" in run.development.held_out)
    assert ("prevalence" in methods["Model development"]) == (run.final_model.prevalence is not None)
    for penalty in ("ridge", "lasso"):
        assert (penalty in methods["Model development"]) == (is_regression and estimator.penalty == penalty)
    if is_regression:
        splines = [term.name for term in estimator.basis_.terms.variables if getattr(term, "knots", ())]
        spline_sentence = re.search(r"models, ([^.]*) modelled with restricted|$", methods["Predictors"])[1] or ""
        assert [name for name in run.cohort.X if name in spline_sentence] == splines
    check_imputation(methods["Missing data"], run.final_model, run.ratios, run.cohort)
    assert ("Taylor" in methods["Statistical analysis"]) == (run.ratios.data.design is not None)
    assert ("interaction between" in methods["Statistical analysis"]) == bool(run.ratios.interaction_fits)
    assert ("bootstrap" in methods["Model validation"]) == (run.optimism is not None)
    assert ("repeated five times" in methods["Model validation"]) == (run.splitting.repeats == 5)
    assert ("of clusters" in methods["Performance measures"]) == (run.cohort.groups is not None)
    check_sample_size(run, run.plan)


def check_imputation(text, model, effects, cohort):
    indicated = re.search(r"values of ([^.]*) were replaced by the median and marked|$", text)[1] or ""
    assert [name for name in cohort.X if name in indicated] == list(model.imputer_.indicators_.values())
    assert (f"(n = {len(effects.data):,})" in text) == (len(effects.data) < len(cohort.y))


def check_sample_size(run, plan):
    verdict = re.search(r"The (effective )?sample size of .* predictor parameters", run.methods["Sample size"])[0]
    answer = [block for block in run.report.blocks if isinstance(block, Paragraph)][-3:]
    [shown] = [block for block in answer if block.text.startswith(verdict)]
    assert shown.is_warning == (not plan.size.is_sufficient) == ("below" in verdict)
    assert f"minimum of {plan.size.rows_needed:,}" in verdict


SURVIVAL = {"outcome": "status", "time": ["years"], "horizon": 5, "folds": 2, "n_trees": 5}


@pytest.mark.parametrize(
    "options",
    [
        {"event": ["relapse", "death"], "predictors": ["age", "sex", "year"], "by": "sex", "curves": ["year"]},
        {"event": "relapse", "competing": "death", "predictors": ["age", "albumin"], "challenger": False}
        | {"penalty": "none", "max_follow_up": 8, "group": ["clinic"], "interactions": [["age", "albumin"]]},
        {"event": ["relapse", "death"], "predictors": ["year", "albumin"], "challenger": False}
        | {"penalty": "lasso", "baselines": "sex", "frailty": "clinic"},
    ],
    ids=["forest", "competing", "stratified"],
)
def test_survival_methods_match_the_fitted_model(run_report, options):
    run = run_report("survival", **SURVIVAL | options)
    methods = run.methods
    model = run.development.reported_model
    cox = model.estimator_
    for penalty in ("ridge", "lasso"):
        assert (penalty in methods["Model development"]) == (cox.penalty == penalty)
    assert ("forest" in methods["Model development"]) == (len(run.development.models) == 2)
    assert ("cause-specific" in methods["Model development"]) == (len(cox.strengths_) == 2)
    assert ("stratified" in methods["Model development"]) == (cox.baselines_ is not None)
    assert ("Aalen-Johansen" in methods["Statistical analysis"]) == ("competing" in options)
    assert ("log-rank" in methods["Statistical analysis"]) == (run.description.log_rank is not None)
    assert ("frailty" in methods["Statistical analysis"]) == (run.frailty_fit is not None)
    assert ("Taylor" in methods["Statistical analysis"]) == (run.ratios.adjusted.sample.design is not None)
    assert ("censored at 8 years" in methods["Outcome"]) == ("max_follow_up" in options)
    assert ("restricted cubic splines" in methods["Predictors"]) == bool(run.ratios.curves)
    check_imputation(methods["Missing data"], model, run.ratios, run.cohort)
    check_sample_size(run, run.study.plan)


@pytest.mark.parametrize("options", [{"thresholds": [0.3], "predictors": ["age", "sex"]}, {"scale": "points"}])
def test_validate_methods_match_what_was_evaluated(run_report, options):
    run = run_report("validate", outcome="died", risk=["risk"], **options)
    assert ("decision curve" in run.methods["Performance measures"]) == (run.performance is not None)
    assert ("Point scores" in run.methods["Performance measures"]) == bool(run.predictions.point_scores)
    assert "DeLong" in run.methods["Performance measures"]
    [verdict] = [block for block in run.report.blocks[-3:] if "precise validation" in block.text]
    assert verdict.text.removesuffix(".") in run.methods["Sample size"]


def test_frailty_follows_imputation_with_a_binary_predictor(run_report):
    options = {"event": ["relapse", "death"], "predictors": ["albumin", "parity"], "challenger": False}
    options["variables"] = {"parity": {"expression": "year % 2"}}
    run = run_report("survival", **SURVIVAL | options, frailty="clinic", missing="impute", imputations=2)
    assert len(run.frailty_fit.sample.data) < len(run.ratios.data)
    assert "complete cases" in run.methods["Statistical analysis"]


def test_validate_reports_the_reverse_kaplan_meier_follow_up(run_report, data_file):
    options = {"time": ["years"], "horizon": 5, "event": "relapse", "competing": "death"}
    run = run_report("validate", outcome="status", risk=["risk"], **options)
    table = pd.read_csv(data_file)
    expected = KaplanMeierFitter().fit(table.years, table.status == "censored").median_survival_time_
    for section in ("Abstract", "Results"):
        reported = re.search(r"Median follow-up was ([\d.]+) years", " ".join(collect_text(run.sections[section])))
        assert float(reported[1]) == pytest.approx(expected, abs=0.05)
    assert "reverse Kaplan-Meier" in run.methods["Statistical analysis"]


@pytest.mark.parametrize("options", [{"sampler": "none", "folds": 3}, {"test_share": 0.25}])
def test_audit_methods_state_what_was_assumed(run_report, options):
    run = run_report("audit", outcome="died", predictors=["age", "sex"], claim={"f1": "0.9"}, model="tree", **options)
    assert ("assumed" in run.methods["Re-analysis"]) == ("sampler" not in options)
    assert ("25%" in run.methods["Re-analysis"]) == ("test_share" in options)
