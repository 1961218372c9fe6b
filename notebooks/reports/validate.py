# %% [markdown]
# # Validation of an existing model
#
# This report evaluates a model in people outside its development data: its discrimination, its calibration, and whether
# acting on its risks would help. Nothing is refitted for those answers. It follows the reporting guideline
# [TRIPOD+AI](https://doi.org/10.1136/bmj-2023-078378). The [manual](../guide/validate.md) explains how to run it on
# your own file.

# %%
from analysis_lib.data import choices_in, define_cohort, open_source
from analysis_lib.evaluate import Estimate, HeldOut
from analysis_lib.model import assess, open_model
from analysis_lib.parameter_types import Columns, InputFile, Literal, Seed, Share, Values, Variables
from analysis_lib.report import Report, show_checklist, show_performance
from analysis_lib.workflows.validate import analysis, manuscript, sections
from analysis_lib.workflows.validate.existing_models import (
    MIN_EVENTS,
    add_detection_limits,
    check_timing,
    collect_predictions,
    make_evaluator,
    resolve_outcome,
)

# %% tags=["parameters"]
# Your data file; the external validation cohort. Empty for the example.
data: InputFile | None = None
# The worksheet, if a workbook has several tables.
sheet: str | None = None
# The text encoding; needed only if it is not UTF-8, UTF-16 or Windows-1252.
encoding: str | None = None
# Names for the columns of a file that has no header.
column_names: list[str] | None = None
# The outcome column; by default, the one that a saved model was developed with.
outcome: str | None = None
# The value, or list of values, of `outcome` that counts as the event.
event: Values | None = None
# The predictor columns; empty for all that have no other role.
predictors: Columns | None = None
# Numeric columns that hold category codes.
categorical: Columns | None = None
# For a column, or "*" for all, the values that mean missing.
missing_codes: dict[str, Values] | None = None
# For a column, the values of the rows to keep.
subset: dict[str, Values] | None = None
# A condition that selects the rows to analyse, such as "age >= 65 and sex == 'female'".
where: str | None = None
# The data dictionary: each column's label, unit, levels, reference or range, or how to derive it.
variables: Variables | None = None
# What to do with rows that equal an earlier row.
duplicates: Literal["keep", "drop"] | None = None
# A column of counts, if each row stands for several participants.
frequency: str | None = None
# What the rows are called in the text.
unit_name: str = "participants"
# Columns that identify clusters of rows that are not independent, such as a family or a clinic.
group: Columns | None = None
# The columns whose combinations are the sampling strata.
strata: Columns | None = None
# A column of sampling weights.
weights: str | None = None
# Columns to keep although a check questions them; for other units, new levels or extreme point scores.
allow: Columns | None = None

# The columns of predicted risks. The first is the model under study, and the others are compared with it.
risk: Columns | None = None
# What those columns hold, if not plainly probabilities: one word for all, or one for each column.
scale: (
    Literal["probability", "percent", "log-odds", "points"]
    | dict[str, Literal["probability", "percent", "log-odds", "points"]]
    | None
) = None
# A model.json from `predict` or `survival`. It comes before any column of `risk`.
model_file: InputFile | None = None
# The column of follow-up times, or the dates of their start and end as [start, end]; only for a time-to-event outcome.
time: Columns | None = None
# The unit of `time`, if its name does not say.
time_unit: str | None = None
# The column of times at which rows came under observation, if not at the start.
entry: str | None = None
# The values of `outcome` that prevent the event, such as death from another cause.
competing: Values | None = None
# The time by which risks are given. A saved model has its own.
horizon: float | None = None
# The risks at or above which you would act, such as [0.1, 0.2].
thresholds: list[Share] | None = None
# Columns within whose levels the main model is also scored; that is the first model.
subgroups: Columns | None = None
# The random seed; the same seed gives the same results.
seed: Seed = 0

# %% [markdown]
# ## The data

# %%
source = open_source(data, "validate", sheet=sheet, encoding=encoding, column_names=column_names)
saved = open_model(model_file) if model_file else None
if source.own:
    example = source.settings["example"]
    if not (risk or saved):
        risk, scale, horizon = (
            example["risk"],
            scale or example["scale"],
            horizon or example["horizon"],
        )
    thresholds = example["thresholds"] if thresholds is None else thresholds
    subgroups = example["subgroups"] if subgroups is None else subgroups
if saved:
    check_timing(saved, has_time=bool(time or source.settings.get("cohort", {}).get("time")))
    outcome, event = resolve_outcome(saved, source.table, outcome, event)
    variables = add_detection_limits(saved, source.table, variables)

everyone = define_cohort(
    source, least_events=MIN_EVENTS, needs_predictors=False, **choices_in(globals())
)
predictions = collect_predictions(everyone, risk, scale, saved, allow)
cohort = predictions.cohort
first = next(iter(predictions.values))
scorer, period = make_evaluator(cohort, horizon, time_unit, saved, seed)

report = Report(source, seed=seed)
manuscript.set_outline(report, predictions, period)
report.say(source.settings.get("about", ""))
report.cohort(cohort)
sections.show_cohort(report, predictions, saved, subgroups, time_unit)

# %% [markdown]
# ## Performance
#
# The [AUC](../glossary.md#auc) is the probability that someone with the event was given a higher risk than someone
# without. It says nothing of whether the risks are accurate, which is [calibration](../glossary.md#calibration): the
# O/E ratio checks their mean, the slope their spread, and the curve both at once. The Brier score is the mean squared
# error, and its scaled form is the gain over giving everyone the same risk.

# %%
performance = None
if predictions.risks:
    held_out = {name: HeldOut.of(values) for name, values in predictions.risks.items()}
    performance = assess(
        cohort, held_out, scorer, thresholds=thresholds, subgroups=subgroups, seed=seed
    )
    setting = "in the external validation cohort"
    show_performance(report, performance, "", setting, period, record=first in predictions.risks)
    scores, differences = performance.scores, performance.differences

# %%
if predictions.point_scores:
    report.heading("Point scores")
    report.say("A point score states no risk, so it has no calibration and no net benefit.")
    ranking, differences = analysis.compute_discrimination(predictions.values, scorer)
    risk_tables = {
        name: analysis.compute_risk_by_points(predictions.values[name], scorer)
        for name in predictions.point_scores
    }
    sections.show_point_scores(report, ranking, differences, risk_tables, period)
    if first in predictions.point_scores:
        scores = ranking
        report.results(
            **dict.fromkeys(analysis.RISK_SCORES, Estimate(float("nan"))), **ranking[first]
        )

# %% [markdown]
# ## Is the sample large enough?
#
# A validation is large enough when its intervals are narrow enough to act on. The targets are those of
# [Riley and others (2021)](https://doi.org/10.1002/sim.9025).

# %%
is_scored = scorer.weights > 0
needed = analysis.estimate_sample_size(
    scores[first], int(is_scored.sum()), int(scorer.events[is_scored].sum())
)
sections.show_precision(report, needed)

# %% [markdown]
# ## A separate step: recalibration
#
# Everything above concerns the original model. This step fits a new intercept and slope for the first model, which
# leaves its discrimination unchanged. The result is a new model, which needs a validation of its own.

# %%
recalibration = analysis.recalibrate(
    predictions.values[first], cohort, scorer, first in predictions.point_scores, seed
)
sections.show_recalibration(
    report, recalibration, scorer, predictions.risks.get(first), scores[first]
)

# %% [markdown]
# ## Methods

# %%
auc = scores[first]["auc"]
manuscript.write_methods(
    report, predictions, scorer, performance, auc, needed, recalibration, period
)

# %% [markdown]
# ## Checklist for a paper

# %%
show_checklist(report)

# %% tags=["answer"]
manuscript.write_summary(
    report, predictions, scorer, performance, auc, differences, needed, period, time_unit
)

# %%
report.close()
