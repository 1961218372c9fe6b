"""What `predict` and `survival` both report on a model's development: sample size, predictors and validation."""

import pandas as pd

from ..data import Cohort
from ..data.dtypes import MIN_REPORTED_COUNT
from ..model import ASSUMED_R_SQUARED_FRACTION, Performance, Plan, RiskModel, Splitting
from .bibliography import cite
from .formatting import capitalise_first, format_count, format_number, join_words
from .record import Report
from .terms import join_labels


def set_outline(report: Report, target: str, has_external: bool, tables: list[str], figures: list[str]) -> None:
    """`tables` and `figures` are the report's own items for the main text. An external validation takes precedence."""
    if has_external:
        tables = [*tables, "scores", "test_scores"]
        figures = [name if name == "curves" else f"test_{name}" for name in [*figures, "calibration", "decision_curve"]]
    else:
        tables = [*tables, "scores", "thresholds"]
        figures = [*figures, "calibration", "decision_curve"]
    title = (
        f"Development and {'external' if has_external else 'internal'} validation of a prediction model for {target}"
    )
    report.set_outline(title, ["table_one", *tables], ["flow", *figures])


def write_abstract_methods(
    report: Report, cohort: Cohort, model_name: str, target: str, splitting: Splitting, has_external: bool
) -> None:
    report.write_abstract(
        "Methods",
        f"We developed {model_name} to predict {target} from "
        f"{format_count(cohort.X.shape[1], 'candidate predictors')}.",
        "Discrimination (area under the receiver operating characteristic curve, AUC), calibration (including the",
        "ratio of observed to expected risk, O/E) and net benefit were assessed",
        f"{'in an external cohort and ' * has_external}by {describe_cross_validation(cohort, splitting)}.",
    )


def describe_sample(cohort: Cohort) -> str:
    return f"{len(cohort.y):,} {cohort.unit_name}, with {format_count(int(cohort.y.sum()), 'events')}"


def describe_external_sample(external: Performance, unit_name: str, period: str = "") -> str:
    """The size of the external validation cohort, and its events within the horizon `period`."""
    is_scored = external.scorer.weights > 0
    events = f"{format_count(int(external.scorer.events[is_scored].sum()), 'events')} {period}".strip()
    return f"The external validation cohort included {int(is_scored.sum()):,} {unit_name}, with {events}."


def warn_of_discrimination(report: Report, cohort: Cohort, performance: Performance) -> None:
    """Warn if the cross-validated AUC is implausibly high, or no better than chance."""
    auc = performance.scores[performance.first]["auc"]
    report.warn(cohort.doubt(auc))
    if auc.low <= 0.5 or auc.value <= 0.5:
        report.warn("Discrimination was not significantly better than chance.", advice="Do not use this model.")


def show_sample_size(report: Report, plan: Plan, cohort: Cohort) -> None:
    """Show the sample size that each of Riley's criteria requires, and record the largest."""
    size = plan.size
    table = pd.DataFrame({"Required sample size": size.needed}).rename_axis("Criterion")
    table["Met"] = table["Required sample size"] <= size.rows
    note = (
        f"For {format_count(size.parameters, 'predictor parameters')} and an anticipated Cox-Snell R² of "
        f"{size.r_squared:.3f}. The {_name_sample_size(cohort)} was {size.rows:,}."
    )
    report.table(table, "sample_size", "Minimum sample size for model development.", notes=[note])
    report.say(describe_sample_size(plan, cohort))
    if plan.linear:
        report.say(f"These predictors got linear terms; `curves` can change that: {join_labels(cohort, plan.linear)}.")
    report.results(terms=size.parameters, rows_needed=size.rows_needed)


def describe_sample_size(plan: Plan, cohort: Cohort) -> str:
    """The one verdict on the sample size, for both the answer and the Methods."""
    size = plan.size
    return (
        f"The {_name_sample_size(cohort)} of {size.rows:,} {'met' if size.is_sufficient else 'was below'} the minimum "
        f"of {size.rows_needed:,} that Riley's criteria require for "
        f"{format_count(size.parameters, 'predictor parameters')}."
    )


def write_sample_size_answer(report: Report, plan: Plan, cohort: Cohort) -> None:
    """State whether the sample size meets the criteria of `plan`: in the answer if it does, else as a warning."""
    sentence = describe_sample_size(plan, cohort)
    if plan.size.is_sufficient:
        report.answer(sentence)
    else:
        advice = "Prefer fewer `predictors`, chosen beforehand."
        report.warn(f"{sentence} Individual predictions may therefore be unstable.", advice)
        report.write_abstract("Results", sentence)


def write_sample_size_methods(report: Report, plan: Plan, cohort: Cohort) -> None:
    report.methods(
        f"We assessed the sample size by the criteria of Riley and colleagues {cite('riley2019')}, anticipating a",
        f"Cox-Snell R² of {plan.size.r_squared:.3f} ({ASSUMED_R_SQUARED_FRACTION:.0%} of its maximum).",
        f"{describe_sample_size(plan, cohort).removesuffix('.')} ({report.refer_to('sample_size')}).",
        "This calculation did not allow for clustering." if cohort.groups is not None else "",
        heading="Sample size",
    )


def write_predictor_methods(report: Report, cohort: Cohort, plan: Plan, models: str, *sentences: str) -> None:
    """The candidates and their functional form in `models`. `sentences`, such as on interactions, end the paragraph."""
    names = list(cohort.X)
    listed = f": {join_labels(cohort, names)}" if len(names) <= 20 else f" ({report.refer_to('table_one')})"
    continuous = [name for name in cohort.X.select_dtypes("number") if cohort.X[name].nunique() > 2]
    linear = [name for name in continuous if name not in plan.splines]
    forms = []
    if plan.splines:
        forms.append(
            f"In {models}, {join_labels(cohort, plan.splines)} "
            f"{'was' if len(plan.splines) == 1 else 'were'} "
            f"modelled with restricted cubic splines with up to {format_number(plan.n_knots)} knots "
            f"{cite('harrell2015')}."
        )
    if linear:
        forms.append(
            "Other continuous predictors were modelled as linear terms."
            if plan.splines
            else f"In {models}, continuous predictors were modelled as linear terms."
        )
    counts = [cohort.X[name].value_counts() for name in cohort.X.select_dtypes("category")]
    if any(each.between(1, MIN_REPORTED_COUNT - 1).any() for each in counts):
        forms.append(f"Categories with fewer than {format_number(MIN_REPORTED_COUNT)} {cohort.unit_name} were pooled.")
    report.methods(
        f"We considered {format_count(len(names), 'candidate predictors')}{listed}.",
        *forms,
        *sentences,
        heading="Predictors",
    )
    report.prompt_author("Say how the predictors were chosen, and how and when they were measured.", "Predictors")


def describe_imputation(cohort: Cohort, model: RiskModel) -> list[str]:
    """How the fitted `model` handles the cohort's missing values."""
    is_missing = cohort.X.isna()
    incomplete = list(cohort.X.columns[is_missing.any()])
    if not incomplete:
        return ["No predictor had missing values."]
    imputer = model.imputer_
    categorical = [name for name in incomplete if name in imputer.levels_]
    own_category = [name for name in categorical if name in imputer.indicated_columns]
    # Numeric columns that are missing in the same rows share one indicator.
    indicated = [
        name
        for name in incomplete
        if name not in categorical
        and any(is_missing[name].equals(is_missing[other]) for other in imputer.indicators_.values())
    ]
    treatments = {
        "were replaced by the median": [name for name in incomplete if name not in categorical + indicated],
        "were replaced by the median and marked by a missing indicator": indicated,
        "were replaced by the most frequent category": [name for name in categorical if name not in own_category],
        "formed a separate category": own_category,
    }
    first, *others = (f"of {join_labels(cohort, names)} {each}" for each, names in treatments.items() if names)
    return [
        f"For the prediction model, missing values {first}.",
        *(f"Missing values {clause}." for clause in others),
        "This single imputation did not use the outcome, and was repeated within each training set.",
    ]


def describe_cross_validation(cohort: Cohort, splitting: Splitting) -> str:
    """The scheme as a noun phrase."""
    if splitting.group_names:
        return f"internal-external cross-validation, leaving out each of the {splitting.n_folds} clusters in turn"
    scheme = f"{format_number(splitting.n_folds)}-fold cross-validation"
    if splitting.repeats > 1:
        scheme += f", repeated {format_number(splitting.repeats)} times"
    if cohort.groups is not None and cohort.options:
        scheme += f", grouped by {join_labels(cohort, cohort.options.group)}"
    elif cohort.fold_groups is not None:
        scheme += ", with suspected duplicate or repeated records kept in one fold"
    return scheme


def describe_validation(cohort: Cohort, splitting: Splitting, steps: list[str]) -> list[str]:
    """`steps` are those of the model's development other than imputation and fitting, such as tuning."""
    steps = ["imputation"] * bool(cohort.X.isna().any(axis=None)) + [*steps, "model fitting"]
    reference = f" {cite('steyerberg2016')}" if splitting.group_names else ""
    return [
        f"Internal validation used {describe_cross_validation(cohort, splitting)}{reference}.",
        f"{capitalise_first(join_words(steps))} {'was' if len(steps) == 1 else 'were'} repeated in each training set,",
        "and discrimination was computed within folds.",
    ]


def _name_sample_size(cohort: Cohort) -> str:
    return "sample size" if cohort.weights is None else "effective sample size"
