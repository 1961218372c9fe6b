# %% [markdown] tags=["example-data"]
# # Preprocessing: what does cleaning cost?
#
# Before any model is fitted, somebody decides which variables and which people to keep, and what to do about missing
# values. Papers give these decisions a paragraph. We take one such paragraph, a protocol written for R's caret,
# missForest, mice and kml, and follow it step by step on real patients. Then we do what its authors left for later,
# and ask whether the method of imputation matters. (We could not confirm where the protocol was published, so the
# [bibliography](../bibliography.md) cites its tools.)

# %% [markdown] tags=["user-data"]
# # Cleaning your data
#
# This report takes your table through seven steps, from skipped questions to imputation. It lists everything that
# each step removed or changed, and tests how well missing values can be imputed.

# %% [markdown] tags=["example-data"]
# **Aims.** By the end you can tell a skipped question from a missing answer, say whom a cleaning rule removes, test
# an imputation on values masked on purpose, and choose one method of imputation for predicting and another for
# estimating an effect.
#
# **Prerequisites.** Correlation, odds ratios and confidence intervals. Trees and cross-validation are explained in
# the [hepatitis study](hepatitis.ipynb), and other terms in the [glossary](../glossary.md).

# %% [markdown]
# ## Parameters
#
# Each can be changed with `-p NAME VALUE`. The manual explains
# [cleaning your own file](../guide/own-file-preprocessing.md).

# %% tags=["hide-input"]
from analysis_lib.parameter_types import (
    Columns,
    Count,
    Folds,
    InputFile,
    Literal,
    OutputFile,
    Seed,
    Share,
    Threshold,
    Values,
    Variables,
)

# %% tags=["parameters"]
# Your data file; empty for the example.
data: InputFile | None = None
# The worksheet, if a workbook has several tables.
sheet: str | None = None
# The text encoding; needed only if it is not UTF-8, UTF-16 or Windows-1252.
encoding: str | None = None
# Names for the columns of a file that has no header.
column_names: list[str] | None = None
# A file to write the cleaned table to, in the format of its ending. It replaces only what an earlier run wrote.
save_cleaned: OutputFile | None = None
# The outcome column; optional, and never used in imputation.
outcome: str | None = None
# The value, or list of values, of `outcome` that counts as the event.
event: Values | None = None
# The predictor columns; these are cleaned. Empty for all that have no other role.
predictors: Columns | None = None
# Columns to leave out of the analysis; they are kept as they are.
exclude: Columns | None = None
# Columns to keep although a check questions them; for example, as leaks or identifiers.
allow: Columns | None = None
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
# Columns that identify clusters of rows that are not independent, such as a family or a clinic; a cluster stays
# together in every split.
group: Columns | None = None
# A column of sampling weights; used in the classifier's fit and scores.
weights: str | None = None

# For a column, who was asked: {packs: {asked_when: {smokes: [1]}}}, or asked_unless, with an optional fill.
skip_patterns: dict[str, dict] | None = None
# New columns that replace others: {pressure: {mean: [left, right]}}. Also sum, max, min, ratio, first and cross.
combine: dict[str, dict[str, list[str]]] | None = None
# Columns that no step removes, unless they are constant.
protect: Columns | None = None
# A column with more than this proportion missing is removed.
most_missing_in_column: Threshold = 0.3
# A row with more than this proportion missing is removed; 1 keeps everyone.
most_missing_in_row: Threshold = 0.3
# Of two columns correlated more strongly than this, one is removed.
most_correlation: Threshold = 0.8
# For a categorical column, its reference level; by default the commonest.
reference: dict[str, str] | None = None
# Remove a column whose commonest value is over this many times the next (caret: 19); empty keeps what 5 rows have.
frequency_ratio: float | None = None
# That rule spares a column whose distinct values number more than this percentage of the rows.
unique_percent: float = 10
# The imputation method; missForest, median and mode, or one draw by chained equations.
imputation: Literal["forest", "median", "chained"] = "forest"
# The number of trees in each ensemble; these are missForest's forests.
n_trees: Count = 100  # quick: 15
# The most rounds that missForest runs.
rounds: Count = 10  # quick: 3

# Whether to compare the imputations, which takes most of the time.
compare: bool = True
# The comparisons use a random sample of this many rows, if there are more.
comparison_rows: Count = 2000
# The comparisons use a random sample of this many columns, if there are more.
comparison_columns: Count = 100
# The proportion of values masked on purpose.
blanked_share: Share = 0.2
# The number of repetitions of the validation; each masks new cells to measure the imputation error.
repeats: Count = 10  # quick: 2
# The number of chained imputations whose predictions are averaged.
n_imputations: Count = 5  # quick: 1
# The number of cross-validation folds.
folds: Folds = 5  # quick: 3
# The random seed; the same seed gives the same results.
seed: Seed = 0

# %% [markdown]
# ## The data

# %% [markdown] tags=["example-data"]
# Primary biliary cholangitis (PBC) slowly destroys the liver's small bile ducts. These are real patients, referred
# to the Mayo Clinic between 1974 and 1984 and published with R's survival package. Most joined a drug trial and had
# a full set of tests. The others agreed to a few basic measurements only.
#
# Our outcome is death within two years. It is unknown for a patient whose follow-up ended sooner for another
# reason. The follow-up time and status give that outcome away and the case number is no fact about the patient, so
# all three are set aside.

# %%
import numpy as np
import pandas as pd

from analysis_lib.data import open_source
from analysis_lib.report import Report

read_options = {"sheet": sheet, "encoding": encoding, "column_names": column_names}
source = open_source(data, own="preprocessing", **read_options)
report = Report(source, seed=seed)

# %% tags=["user-data", "hide-input"]
from analysis_lib.workflows.preprocessing import manuscript

manuscript.set_outline(report)

# %% tags=["example-data"]
from dataclasses import replace

from analysis_lib.data import as_categories

records = as_categories(source.table)  # Codes become categories, under their labels.
died = (records.status == 2) & (records.time <= 730)
died = died.astype(float).where(died | (records.time > 730))
source = replace(source, table=source.table.assign(died=died))
patients = records.drop(columns=["id", "time", "status"])
patients.iloc[310:314, :9]

# %% [markdown] tags=["example-data"]
# `patients` is for the cells that we type by hand. `X` holds the rows and columns that the parameters choose,
# and `protected` the columns that no step may remove: those in `protect`, and any that may be a sampling weight.

# %%
from analysis_lib.data import choices_in, find_columns
from analysis_lib.workflows.preprocessing.audit_trail import define_cleaning_cohort

selection, options, protected = define_cleaning_cohort(source, choices_in(globals()))
X = selection.X
protected += find_columns([*X, *(combine or {})], protect, "protect")
X.shape

# %% tags=["hide-input"]
from analysis_lib.data import define_cohort
from analysis_lib.report import figures, join_words, show_table_one, style
from analysis_lib.workflows.preprocessing.audit_trail import build_audit
from analysis_lib.workflows.preprocessing.saving import check_destination, save_cleaned_table

check_destination(save_cleaned, data)
cohort = (
    define_cohort(source, least_events=max(10, folds), **options) if selection.outcome else None
)

# %% [markdown] tags=["example-data"]
# `NaN` is how pandas shows a missing value. Count them before you do anything else.

# %% tags=["example-data"]
patients.isna().mean().nlargest(6).rename("proportion missing")

# %% tags=["hide-input"]
codebook = selection.codebook
report.say(
    f"The protocol is given {len(X):,} {unit_name} and {X.shape[1]:,} variables of {source.name}.",
    f"{X.isna().to_numpy().mean():.1%} of the values are missing, and "
    f"the complete cases number {X.notna().all(axis=1).sum():,}.",
)
report.points(selection.remarks)
report.add_findings(selection.suspects)
if X.isna().any(axis=None):
    alt = "A strip for each incomplete variable, dark where it is missing. Its label gives the percentage missing."
    report.figure(figures.plot_missing_pattern(X), "missing", "Pattern of missing values.", alt)

# %% [markdown] tags=["example-data"]
# The solid block is the patients outside the trial. Values that go missing together have a cause, the *missingness
# mechanism*, and it is worth knowing before any rule removes them. Data are *missing completely at random* (MCAR) if
# the chance of being missing is the same for everyone, *missing at random* (MAR) if it depends only on what was
# recorded, and *missing not at random* (MNAR) if it depends on the missing value itself. The [lesson on missing
# data](lesson-missing-data.ipynb) shows what each does to an estimate.

# %% tags=["hide-input"]
from dataclasses import replace

from analysis_lib.report import get_outcome_groups, name_variable

MAX_TABLE_ROWS = 150


def show_table_head(table, name, caption):
    """Show the start of a long table, and save all of it as CSV."""
    if len(table) > MAX_TABLE_ROWS:
        caption += f" The first {MAX_TABLE_ROWS} of {len(table):,} rows are shown."
    report.table(table[:MAX_TABLE_ROWS], name, caption)
    report.csv(table, name)


if cohort is None:
    report.data(len(X), 0, X)
else:
    report.say("The protocol never sees the outcome. It is used only to test a classifier.")
    new_notes = [remark for remark in cohort.remarks if remark not in selection.remarks]
    flagged = {finding.column for finding in selection.suspects}
    new_findings = [finding for finding in cohort.suspects if finding.column not in flagged]
    report.cohort(replace(cohort, remarks=new_notes, suspects=new_findings))
    described = cohort.X.iloc[:, :MAX_TABLE_ROWS]
    truncation = "" if described.shape == cohort.X.shape else f" (first {MAX_TABLE_ROWS} variables)"
    by_outcome = get_outcome_groups(cohort)
    caption = f"Unweighted characteristics of the {unit_name}, by outcome{truncation}."
    show_table_one(report, described, by_outcome, None, caption, name="by_outcome", overall=False)

# %% [markdown] tags=["example-data"]
# ## The protocol, as published
#
# We take its seven steps by hand first, in pandas.

# %% [markdown] tags=["user-data"]
# ## The seven steps

# %% [markdown]
# ### 1. Skip patterns
#
# A questionnaire asks "How many cigarettes a day?" only of people who smoke. For the rest the answer is *structurally
# missing*: it does not exist, and imputing one would make everyone a smoker. So they are treated first: a skipped
# number becomes 0, and a skipped category becomes "not asked". The data can suggest such
# [patterns](../glossary.md#skip-pattern), but only the questionnaire can confirm them, so none is applied until it is
# declared.

# %% [markdown] tags=["example-data"]
# A clinic's records are not a questionnaire, so here are four made-up people. Only the last has an answer that exists
# and is unknown.

# %% tags=["example-data"]
asked = pd.DataFrame({"smokes": ["yes", "no", "no", "yes"], "cigarettes": [20, None, None, None]})
asked["wrong"] = asked.cigarettes.fillna(asked.cigarettes.median())
asked["right"] = asked.cigarettes.mask(asked.smokes == "no", 0)
asked

# %% tags=["hide-input"]
import yaml

from analysis_lib.preprocess import SkipPatterns, suggest_skip_patterns

declared = SkipPatterns(skip_patterns).fit(X).rules_
suggested = suggest_skip_patterns(X)
undeclared = [name for name in suggested if name not in declared]
report.say(
    f"Skip patterns declared: {len(declared) or 'none'}. Others that look likely: {len(undeclared) or 'none'}."
)
likely = {}
for name, rule in suggested.items():
    transformed = SkipPatterns({name: rule.to_dict()}).fit_transform(X[[name, rule.gate]])
    likely[name] = {
        "Likely rule": str(rule),
        "Missing": X[name].isna().mean(),
        "With it": transformed[name].isna().mean(),
        "Declared": "yes" if name in declared else "no",
    }
if likely:
    likely = pd.DataFrame.from_dict(likely, orient="index").rename_axis("Column")
    report.table(likely, "skip_patterns", "Skip patterns that the data suggest.", ".1%")
if undeclared:
    example = {undeclared[0]: suggested[undeclared[0]].to_dict()}
    example = yaml.safe_dump(example, default_flow_style=True, allow_unicode=True)
    report.say(f"To declare the first, set skip_patterns to {example}")

# %% [markdown]
# ### 2. Redundant and competing variables
#
# "Lives alone" may be nothing more than marital status with its levels merged, and an age group nothing more than
# age. Where one column fixes another exactly, the more detailed one is kept. Variables that merely compete, such as
# blood pressure in the left and right arms, can be combined by a rule that you declare.

# %% [markdown] tags=["example-data"]
# A cross-table gives a redundant column away: each of its rows has only one cell filled. Had the clinic also
# recorded "any oedema", it would have looked like this.

# %% tags=["example-data"]
any_oedema = (patients.edema != "none").rename("any oedema")
pd.crosstab(patients.edema, any_oedema)

# %% [markdown]
# ### 3. Too many missing values
#
# First the variables with too large a proportion missing are removed, and then the people, judged on the variables that
# remain. By default both thresholds are 30%.

# %% tags=["example-data"]
fewer_columns = patients.loc[:, patients.isna().mean() <= most_missing_in_column]
table = fewer_columns[fewer_columns.isna().mean(axis=1) <= most_missing_in_row]
pd.DataFrame([patients.shape, table.shape], ["before", "after"], ["rows", "columns"])

# %% [markdown]
# ### 4. High correlations
#
# Two variables that rise and fall together carry nearly the same information, which is called *collinearity*. Of each
# pair that is too strongly correlated, the one that is more like all the other variables goes. Categories with three
# or more levels have no order, and take no part. By default the threshold is 0.8, in either direction.

# %% tags=["example-data"]
import seaborn as sns

correlations = table.corr(numeric_only=True)
axes = sns.heatmap(correlations, annot=True, fmt=".2f", cmap="vlag", vmin=-1, vmax=1)
axes.set(title="Correlations between the measurements")

# %% [markdown] tags=["example-data"]
# The closest pairs are easier to see in a list. Each pair stands in the picture twice, so we keep one triangle.

# %% tags=["example-data"]
above_diagonal = np.triu(np.ones(correlations.shape, bool), k=1)
pairs = correlations.where(above_diagonal).melt(ignore_index=False).dropna()
pairs["too strong"] = pairs.value.abs() > most_correlation
pairs.sort_values("value", key=abs, ascending=False).head(3)

# %% [markdown]
# ### 5. Dummy coding
#
# Many models accept only numbers, but numbering the levels of a category would invent an order. A category with
# $N$ levels becomes $N - 1$ [dummy](../glossary.md#dummy-coding) columns of zeros and ones. The level left without a
# column is the *reference*, with which the others are compared. It is the commonest, unless the `reference`
# parameter names another.

# %% tags=["example-data"]
oedema = pd.get_dummies(patients.edema, dtype=int).drop(columns=patients.edema.mode())
oedema.set_index(patients.edema).drop_duplicates()

# %% [markdown]
# ### 6. Near-zero variance
#
# A column that is almost always the same rests on a few people, and can make a fit unstable. caret's rule for
# [near-zero variance](../glossary.md#near-zero-variance) removes it if it has few distinct values and the commonest
# is over 19 times as common as the next, which for a yes/no column means under 5%. When a dummy column goes, its
# level joins the reference.
#
# That also describes every rare exposure, however many people have it, and every one of thirty counties. So unless
# you set `frequency_ratio`, we remove only what fewer than five people have, and pool such levels as "(other)".

# %% [markdown] tags=["example-data"]
# Here is caret's rule on the two oedema columns, among all the patients and not only those whom step 3 kept.

# %% tags=["example-data"]
level_counts = oedema.sum()
ratio = (len(oedema) - level_counts) / level_counts
pd.DataFrame({"patients": level_counts, "ratio": ratio, "caret removes it": ratio > 19})

# %% [markdown]
# ### 7. Imputation
#
# To [impute](../glossary.md#imputation) is to replace a missing value with a plausible one. There are three ways to
# do it here.
#
# - **Median and mode** give every missing value in a column the same typical one.
# - **[missForest](../glossary.md#missforest)** predicts each column's missing values from the other columns with a
#   random forest, and goes round again until the imputed values stop converging.
# - **Chained equations** (MICE) also go round the columns, but with regressions, and on purpose with some randomness.
#   By *predictive mean matching*, a missing value takes the observed value of a randomly chosen person with a similar
#   prediction. Each run gives a different table.

# %% [markdown] tags=["example-data"]
# The first is one line of pandas. See what it does to the standard deviation of a test that many patients lack.

# %% tags=["example-data"]
copper = pd.DataFrame({"measured": patients.copper})
copper["imputed with the median"] = patients.copper.fillna(patients.copper.median())
copper.describe().loc[["count", "mean", "std"]]

# %% [markdown] tags=["example-data"]
# scikit-learn's `IterativeImputer` goes round the columns too, and is often offered in place of missForest. But it
# treats every column as continuous. Ask it whether the patients outside the trial had ascites, 0 or 1:

# %% tags=["example-data"]
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer

coded = source.table[["ascites", "age", "bili", "albumin"]]
imputed = IterativeImputer().set_output(transform="pandas").fit_transform(coded)
imputed[coded.ascites.isna()].head(3)

# %% [markdown] tags=["example-data"]
# Nobody has a fraction of ascites. missForest lets its trees vote on a category, so we use a `MissForest` of our own.

# %% tags=["example-data"]
from analysis_lib.preprocess import MissForest

forest_imputed = MissForest(random_state=seed).fit_transform(coded)
forest_imputed.ascites[coded.ascites.isna()].value_counts()

# %% [markdown]
# ### All seven together

# %% [markdown] tags=["example-data"]
# Our pandas lines cleaned one table, and remember nothing. A new patient, or a test set, must lose the *same*
# columns and be imputed from the *same* people. A `Protocol` is a scikit-learn transformer that fits the seven steps
# to a training set and can repeat them on new data. It also keeps an audit trail.

# %%
from analysis_lib import preprocess as pp

imputers = {
    "median": pp.MedianModeImputer(),
    "forest": pp.MissForest(n_trees, rounds, random_state=seed),
    "chained": pp.ChainedImputer(random_state=seed),
}
protocol = pp.Protocol(
    skips=pp.SkipPatterns(skip_patterns),
    combine=pp.CombineColumns(combine),
    redundancy=pp.RedundancyScreen(protected),
    columns=pp.MissingColumnScreen(most_missing_in_column, protected),
    rows=pp.MissingRowScreen(most_missing_in_row),
    correlation=pp.CorrelationScreen(most_correlation, protect=protected),
    encoder=pp.DummyEncoder(reference),
    variance=pp.NearZeroVarianceScreen(frequency_ratio, unique_percent, protected),
    imputer=imputers[imputation],
)
cleaned = protocol.fit(X).cleaned_
cleaned.shape

# %% tags=["example-data"]
cleaned.iloc[:3, :6]

# %% [markdown] tags=["example-data"]
# A dummy column can mark the healthy level. Most of the trial's patients had an enlarged liver (`hepato`), so by
# default "present" is its reference.

# %% tags=["hide-input"]
from analysis_lib.workflows.preprocessing import figures as preprocessing_figures
from analysis_lib.workflows.preprocessing import tables as preprocessing_tables

names = {"median": "Median and mode", "forest": "missForest", "chained": "Chained equations"}
alt = (
    f"A chain of boxes, one for each step, from {len(X):,} rows and {X.shape[1]:,} columns"
    f" to {len(cleaned):,} rows and {cleaned.shape[1]:,} columns with no missing values."
)
flow = preprocessing_figures.plot_flow(protocol.flow_, unit_name)
report.figure(flow, "flow", "Sample size and number of columns after each step.", alt)
audit = preprocessing_tables.format_audit(build_audit(source, selection, protocol), codebook)
show_table_head(audit, "audit", "Each removal or change, with its reason.")
if imputation == "forest":
    report.points(preprocessing_tables.describe_subsampling(len(cleaned)))
if imputation == "forest" and protocol.screened_.isna().any().sum() > MAX_TABLE_ROWS:
    report.say(
        f"missForest's own errors are not worked out for more than {MAX_TABLE_ROWS} columns."
    )
elif imputation == "forest" and len(errors := protocol.imputer_.oob_error_):
    caption = (
        f"Out-of-bag error of missForest after iteration {protocol.imputer_.n_iter_}."
        " A normalised root mean squared error (NRMSE) of 1 is that of imputing the mean."
    )
    errors = preprocessing_tables.format_oob_errors(errors, protocol.imputer_.classified_, codebook)
    report.table(errors, "oob_error", caption)
if save_cleaned:
    report.say(*save_cleaned_table(save_cleaned, data, source, selection, protocol, **read_options))

# %% [markdown]
# ## What the rules can cost
#
# ### The people who are removed
#
# A rule on missing values sounds neutral, but they are seldom missing completely at random, so it can cause
# *selection bias*. Compare those who go with those who stay.

# %% tags=["example-data"]
in_trial = selection.table.trt.notna().rename("in the trial")
pd.crosstab(in_trial, protocol.kept_rows_, colnames=["kept"])

# %% tags=["hide-input"]
is_removed = ~protocol.kept_rows_
recorded = X.loc[:, X[is_removed].notna().mean() > 0.5].iloc[:, :10]
report.say(f"The rule removes {is_removed.sum():,} of the {len(X):,} {unit_name}.")
if min(is_removed.sum(), (~is_removed).sum()) >= 10 and recorded.shape[1]:
    by_removal = {"Removed": is_removed, "Kept": ~is_removed}
    caption = "Characteristics of those removed for missing values and those retained."
    show_table_one(report, recorded, by_removal, None, caption, name="removed_rows", overall=False)

# %% tags=["example-data", "hide-input"]
removes_non_trial_rows = not in_trial.all() and is_removed[~in_trial].all()
if removes_non_trial_rows:
    report.say(
        "Nobody chose to study trial volunteers only, yet that is what the cleaned table holds. Even where the two",
        "groups look alike on what was measured, a model built on it has never met a patient who stayed out of the",
        "trial, and a clinic will.",
    )

# %% [markdown] tags=["example-data"]
# **Always report whom a rule removed.**
#
# ### Rare is not unimportant
#
# The variance rule never looks at the outcome, so it cannot tell a rare nuisance from a rare danger. These are the
# rarest of the cleaned table's dummy columns, which lie nearest to caret's threshold, and the proportion of their
# patients who died within two years.

# %% tags=["example-data"]
findings = cleaned.loc[:, cleaned.isin([0, 1]).all()] == 1
outcomes = selection.table.died[cleaned.index]
rare = pd.DataFrame(
    {"Patients": findings.sum(), "Died": findings.apply(lambda has: outcomes[has].mean())}
)
rare = rare.sort_values("Patients")[:4].rename_axis("Finding")

# %% tags=["example-data", "hide-input"]
caption = f"The rarest findings. Among all the patients who were kept, {outcomes.mean():.0%} died."
report.table(rare, "rare_findings", caption, {"Patients": "d", "Died": ".0%"})

# %% [markdown] tags=["example-data"]
# In the DHS Program's model survey of births, caret's rule removes being a twin or triplet, which is the strongest
# risk factor there. If you use that rule, name such variables in `protect`.

# %% [markdown] tags=["if-compare"]
# ## Which imputation is best?
#
# ### At recovering a masked value
#
# We cannot check an imputed value, but we can *mask* values that we do know, impute them, and check those.

# %% tags=["example-data", "if-compare"]
observed = patients.dropna(subset="albumin")
is_masked = np.random.default_rng(seed).random(len(observed)) < 0.2
masked = observed.assign(albumin=observed.albumin.mask(is_masked))
imputations = {name: imputer.fit_transform(masked).albumin for name, imputer in imputers.items()}
imputations = pd.DataFrame(imputations).assign(true=observed.albumin)[is_masked]
imputations = imputations.melt("true", var_name="by", value_name="imputed")
grid = sns.relplot(imputations, x="true", y="imputed", col="by", height=2.1, aspect=0.87, s=12)
for axes in grid.axes.flat:
    axes.axline((3.5, 3.5), slope=1, color="black", linewidth=0.8, linestyle="--")
grid.set_axis_labels("Masked albumin (g/dl)", "Imputed (g/dl)")

# %% [markdown] tags=["example-data", "if-compare"]
# A perfect method would put every dot on the dashed line. Now we mask values in every column, anew in each of the
# `repeats`.

# %% [markdown] tags=["if-compare"]
# For continuous variables the error is the *normalised root mean squared error* (NRMSE): it is in standard
# deviations, so that 1 is about what imputing the mean gets. For categorical variables it is the proportion
# misclassified. The *SD ratio* compares the standard deviation of the imputed values with that of the masked ones: 1
# is right, and 0 means that they are all the same.

# %% tags=["if-compare"]
from analysis_lib.workflows.preprocessing.comparison import (
    compare_classifiers,
    sample_for_comparison,
)

screened = protocol.screened_
if screened.shape[1] > comparison_columns:
    screened = screened.sample(comparison_columns, axis=1, random_state=seed)
sampled_rows, _ = sample_for_comparison(len(screened), comparison_rows, seed=seed)
groups = (
    None
    if selection.fold_groups is None
    else selection.fold_groups[protocol.kept_rows_][sampled_rows]
)
imputation_scores = pp.compare_imputers(
    screened.iloc[sampled_rows], imputers, blanked_share, repeats, groups, seed
)

# %% tags=["hide-input", "if-compare"]
if screened.shape != protocol.screened_.shape:
    report.say(
        f"The comparisons use {comparison_columns:,} of the {protocol.screened_.shape[1]:,} columns, drawn at random."
        " To use more, raise comparison_columns."
    )
column_types = preprocessing_tables.list_scored_types(imputation_scores)
caption = f"Imputation error (95% CI) with {blanked_share:.0%} of values masked (n = {len(sampled_rows):,})."
report.table(
    preprocessing_tables.format_imputation_errors(imputation_scores, names),
    "imputation_errors",
    caption,
    notes=[preprocessing_tables.ERROR_NOTE],
)
report.points(preprocessing_tables.describe_imputation_errors(imputation_scores, names))
for column_type in column_types:
    report.results(**imputation_scores[column_type].add_prefix(f"{column_type}_error_"))

# %% [markdown] tags=["if-compare"]
# A small error is not everything. The best single prediction always lies near the middle, so it makes people look more
# alike than they are. Chained equations give up closeness to keep the variance.
#
# ### At helping a classifier
#
# Now the whole protocol goes inside [cross-validation](../glossary.md#cross-validation), followed by a logistic
# regression. Every step is fitted to the training set alone, the outcome is never used in imputation, and everyone in
# the test set gets a risk, however incomplete their data. The [AUC](../glossary.md#auc) is the chance that an event
# is given a higher risk than a non-event, and the [Brier score](../glossary.md#brier-score) is the mean squared error
# of the risks.

# %% tags=["example-data", "if-compare"]
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

model = make_pipeline(
    pp.Protocol(imputer=imputers["median"]), StandardScaler(), LogisticRegression()
)
cross_val_score(model, patients[died.notna()], died.dropna(), scoring="roc_auc").mean()

# %% [markdown] tags=["example-data", "if-compare"]
# That is one imputation's score, with no interval. `compare_classifiers` keeps every cross-validated risk, so that
# the imputations can be compared on the same patients. To make their task harder, we can mask more values first.

# %% tags=["if-compare"]
from sklearn.base import clone


def cross_validate_imputers(
    methods, X_sample, y, splits, weight, masked_fraction=0, max_row_missing=1
):
    # Raise the column threshold by the masked fraction, so that about the same columns pass.
    max_column_missing = 1 - (1 - most_missing_in_column) * (1 - masked_fraction)
    preprocessor = clone(protocol).set_params(skips=None, combine=None, encoder=None)
    preprocessor.set_params(
        columns__most_missing=max_column_missing, rows__most_missing=max_row_missing
    )
    X_sample = pp.blank_at_random(X_sample, masked_fraction, seed)
    return compare_classifiers(preprocessor, methods, X_sample, y, splits, weight, n_imputations)


# %% tags=["hide-input", "if-compare"]
from analysis_lib.evaluate import Scorer, make_folds


def compare_scenarios():
    """Return the cross-validated risks by scenario and imputer, and their scorer."""
    rows, weight = sample_for_comparison(len(cohort.y), comparison_rows, cohort.y, seed)
    if len(rows) < len(cohort.y):
        report.say(
            f"The comparison uses {len(rows):,} {unit_name}, with {cohort.y[rows].sum():,} events,",
            "weighted to represent the whole sample.",
        )
    if cohort.weights is not None:
        weight = weight * cohort.weights[rows]
    y = cohort.y[rows]
    groups, fold_groups = (
        None if each is None else each[rows] for each in (cohort.groups, cohort.fold_groups)
    )
    # Declared rules have no fitted parameters, so they can be applied before the split.
    X_sample = X.take(np.searchsorted(selection.rows, cohort.rows[rows]))
    X_sample = protocol.combine_.transform(protocol.skips_.transform(X_sample))
    if X_sample.shape[1] > comparison_columns:
        X_sample = X_sample[screened.columns]
    arguments = X_sample, y, make_folds(y, fold_groups, folds, seed), weight
    unmasked = cross_validate_imputers(imputers, *arguments)
    if is_removed.any():
        strict = {"strict": imputers[imputation]}
        unmasked |= cross_validate_imputers(strict, *arguments, max_row_missing=most_missing_in_row)
    scenarios = {
        "As observed": unmasked,
        f"With {blanked_share:.0%} more masked": cross_validate_imputers(
            imputers, *arguments, blanked_share
        ),
    }
    return scenarios, Scorer(y, groups, weight, seed)


def show_classifiers(scenarios, scorer):
    """Report the scores, and return each imputer's gain in AUC over the median and mode."""
    titles = names | {"strict": f"{names[imputation]}, incomplete people removed"}
    scores = {
        scenario: scorer.table(risks, ["auc", "brier"]) for scenario, risks in scenarios.items()
    }
    report.results(**scores["As observed"]["AUC"][list(imputers)].add_prefix("auc_"))
    aucs = pd.concat({scenario: scored["AUC"] for scenario, scored in scores.items()}, axis=1)
    axis = "Cross-validated AUC"
    chart = figures.plot_intervals(aucs.rename(titles), axis, colours=style.PALETTE)
    alt = (
        "The AUC after each imputation, as a dot with its interval, without and with extra masking."
    )
    report.figure(chart, "classifier", "Cross-validated AUC with 95% confidence intervals.", alt)
    gains = {
        (scenario, method): scorer.differences(risks[method], risks["median"], ["auc"])["auc"]
        for scenario, risks in scenarios.items()
        for method in list(risks)[1:]
    }
    summary = pd.concat(scores, names=["Data", "Imputation"]).drop(columns="AUC")
    summary["Gain in AUC"] = pd.Series(gains)
    caption = "Brier score, and paired gain in AUC over median and mode imputation, with 95% CIs."
    report.table(summary.rename(titles, level="Imputation"), "classifier", caption, ".3f")
    clear = [gain for gain in gains.values() if gain.low > 0 or gain.high < 0]
    report.say(f"Gains whose interval excludes zero: {len(clear) or 'none'} of {len(gains)}.")
    all_risks = [held_out for risks in scenarios.values() for held_out in risks.values()]
    for reason in dict.fromkeys(
        reason for held_out in all_risks for reason in held_out.failures.values()
    ):
        report.warn(f"A fold could not be fitted, and is not scored. {reason}")
    report.warn(cohort.doubt(aucs.loc["median", "As observed"]))
    return gains


gains = {}
if cohort is None:
    report.say(
        "This comparison needs a yes/no column to predict. Name one in the outcome parameter."
    )
else:
    report.say(
        "Each imputation is tried twice: on the data as observed, and with more values masked. The rule on people",
        "is switched off, except in one model that shows what it does if it removes anyone.",
    )
    gains = show_classifiers(*compare_scenarios())

# %% [markdown] tags=["example-data"]
# ## Imputing to estimate an effect
#
# For an [odds ratio](../glossary.md#odds-ratio) the rules are different. A *single imputation* passes its guesses off
# as measurements, so its intervals are too narrow. *Multiple imputation* makes $m$ tables by chained equations, fits
# the model to each, and pools the results by **Rubin's rules**: the estimate is their mean, and its variance is
#
# $$T = W + \left(1 + \frac{1}{m}\right) B,$$
#
# where the *within-imputation variance* $W$ is the mean of the usual variances, and the *between-imputation variance*
# $B$ is the variance of the $m$ estimates.
#
# We ask what a doubling of urine copper does to the odds of death, at a given age and bilirubin. Among the patients
# who have a copper value we know the full answer.

# %% tags=["example-data"]
from statsmodels.discrete.discrete_model import Logit


def fit_logistic(table):
    return Logit(died[table.index], table.assign(intercept=1)).fit(disp=False)


measured = patients[patients.copper.notna() & died.notna()]
full = measured[["age"]].assign(bili=np.log2(measured.bili), copper=np.log2(measured.copper))
np.exp(fit_logistic(full).params.copper)

# %% [markdown] tags=["example-data"]
# Mask half of those values, and impute them ten times as we would for a prediction, without the outcome. Here are
# Rubin's rules, typed out.

# %% tags=["example-data"]
half = full.assign(copper=pp.blank_at_random(full[["copper"]], 0.5, seed))
fits = [fit_logistic(pp.ChainedImputer(random_state=m).fit_transform(half)) for m in range(10)]
slopes = pd.Series([fit.params.copper for fit in fits])
within = np.mean([fit.bse.copper**2 for fit in fits])
total = within + (1 + 1 / len(fits)) * slopes.var()
pd.Series({"odds ratio": np.exp(slopes.mean()), "W": within, "B": slopes.var(), "T": total})

# %% [markdown] tags=["example-data"]
# This time that is the wrong way. Values drawn without the outcome are unrelated to it, apart from what the other
# variables convey, and they dilute the effect. The outcome **must** be in the imputation model. `multiple_imputations`
# sees to that, and `pool_fits` adds the interval, whose degrees of freedom are tedious to type.

# %% tags=["example-data"]
completions = pp.multiple_imputations(half, died[half.index], n_imputations=10, seed=seed)
pooled = pp.pool_fits([fit_logistic(completed) for completed in completions])
np.exp(pooled.loc[["copper"], ["estimate", "low", "high"]])

# %% [markdown] tags=["example-data"]
# One masking proves little. The interval is so wide that by luck the right way can land further from the full answer
# than the wrong one; a bias shows only on average. So we average over the `repeats`, each with new values masked, and
# try the other ways as well. Each way gives a list of tables, and we want one odds ratio with its interval from each
# list.


# %% tags=["example-data"]
def estimate_copper_effect(completions):
    """Return the log odds ratio and its interval, from one table or pooled over several."""
    fits = [fit_logistic(completed) for completed in completions]
    if len(fits) > 1:
        return pp.pool_fits(fits).loc["copper", ["estimate", "low", "high"]].to_list()
    return [fits[0].params.copper, *fits[0].conf_int().loc["copper"]]


np.exp(estimate_copper_effect([full])).round(2)

# %% tags=["example-data"]
effects = []
for replicate_index in range(seed, seed + repeats):
    half = full.assign(copper=pp.blank_at_random(full[["copper"]], 0.5, replicate_index))
    without_outcome = [
        pp.ChainedImputer(random_state=10 * replicate_index + m).fit_transform(half)
        for m in range(10)
    ]
    including_outcome = pp.multiple_imputations(
        half, died[half.index], n_imputations=10, seed=replicate_index
    )
    methods_compared = {
        "Nothing masked": [full],
        "Complete cases": [half.dropna()],
        "Median, once": [imputers["median"].fit_transform(half)],
        "missForest, once": [imputers["forest"].fit_transform(half)],
        "Multiple, without the outcome": without_outcome,
        "Multiple, with the outcome": including_outcome,
    }
    effects.append(
        [estimate_copper_effect(completions) for completions in methods_compared.values()]
    )
mean_effects = np.exp(np.mean(effects, axis=0))

# %% tags=["example-data", "hide-input"]
from analysis_lib.evaluate import Estimate

odds = {
    method_name: Estimate(*values)
    for method_name, values in zip(methods_compared, mean_effects, strict=True)
}
reference_value, *_, without, with_outcome = (ratio.value for ratio in odds.values())
chart = figures.plot_intervals(
    odds, "Odds ratio for a doubling of copper", reference=reference_value, log=True
)
alt = "Six odds ratios with their intervals. A dashed line marks the one from the full data."
caption = (
    f"One odds ratio, six ways. Estimates and 95% intervals are averaged over the maskings (n = {repeats})."
    " The dashed line is the estimate with nothing masked."
)
report.figure(chart, "odds_ratios", caption, alt)
report.say(
    f"With nothing masked the odds ratio is {reference_value:.2f}. Multiple imputation gives {without:.2f} without the",
    f"outcome, and {with_outcome:.2f} with it.",
)

# %% [markdown] tags=["example-data"]
# A *complete-case analysis* is unbiased here because our values are missing completely at random, but it wastes what
# the other patients say about age and bilirubin. The rule to take away: **to predict, impute without the outcome,
# inside each training set; to estimate, impute several times with it.**
#
# ## Imputing repeated measures
#
# The trial's patients came back at six months, at one year and then yearly. We put each visit at the planned time
# nearest to it, in years, and give each patient a row.

# %% tags=["example-data"]
from analysis_lib import PROJECT

visits = pd.read_csv(PROJECT / "data" / source.settings["visits"]).query("day < 10.5 * 365.25")
planned = np.array([0, 0.5, *range(1, 11)])
visits["year"] = planned[abs(visits[["day"]].to_numpy() / 365.25 - planned).argmin(axis=1)]
albumin = visits.pivot_table("albumin", index="id", columns="year")
albumin.iloc[:3, :8]

# %% [markdown] tags=["example-data"]
# When a visit is missed, the best guide is the same patient's other visits. **copyMean** finds how far a patient lay
# above or below everyone's mean at the visits on either side, and carries that distance across the missed visit. It
# has no randomness in it, so although the protocol lists it beside mice, it is a single imputation.

# %% tags=["example-data"]
deviation = (albumin - albumin.mean()).T.interpolate(limit_direction="both").T
(albumin.mean() + deviation).iloc[:3, :8]

# %% [markdown] tags=["example-data"]
# The first patient died in the second year, and has just been given blood tests for years to come. Our `CopyMean`
# does the same sums, but must be told where each person's follow-up ends.

# %% tags=["example-data"]
ends = visits.groupby("id").futime.first() / 365.25
copy_mean = pp.CopyMean({year: year for year in planned}, until="end")
albumin_imputed = copy_mean.fit_transform(albumin.assign(end=ends))[planned]
albumin_imputed.iloc[:3, :8]

# %% tags=["example-data"]
added = albumin_imputed.where(albumin.isna())
dead = visits.groupby("id").status.first() == 2
pd.DataFrame({"measured": albumin.count(), "imputed": added.count()}).T

# %% tags=["example-data", "hide-input"]

# Exclude patients whose last visit rounds to a planned time after their death.
in_time = albumin.apply(pd.Series.last_valid_index, axis=1) <= ends
suitable = dead & in_time & (ends < 9) & (albumin.count(axis=1) >= 4)
chart, panels = style.create_figure(2.7, 1, 3, sharey=True)
for letter, axes, person in zip(
    "ABC", panels, added[suitable].count(axis=1).nlargest(3).index, strict=True
):
    axes.plot(albumin.mean(), color=style.MUTED, label="Everyone's mean")
    axes.plot(albumin_imputed.loc[person], color=style.INK, linewidth=0.7)
    axes.plot(albumin.loc[person], "o", color=style.INK, markersize=3.5, label="Measured")
    axes.plot(added.loc[person], "s", color=style.INK, markerfacecolor="white", label="Imputed")
    axes.axvline(ends[person], color=style.EVENT, linestyle="--", linewidth=1, label="Death")
    axes.set(title=f"Patient {letter}", xlabel="Years since entry")
panels[0].set_ylabel("Albumin (g/dl)")
chart.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
alt = "Three patients' albumin over the years. Imputed values follow the shape of the mean, and stop at death."
report.figure(chart, "copy_mean", "copyMean for three patients who missed several visits.", alt)
report.say(
    f"Over the first ten years, {len(visits):,} visits give {albumin.count().sum():,} values at planned times.",
    f"copyMean imputes {added.count().sum():,} more. It leaves"
    f" {albumin_imputed.isna().sum().sum():,} that come after the end",
    f"of follow-up, {albumin_imputed[dead].isna().sum().sum():,} of them after a death.",
)

# %% [markdown] tags=["example-data"]
# The later means come from survivors only, and albumin falls as the liver fails. For a patient who stopped coming
# because they were dying, the values are missing not at random, and the imputed ones are likely to be too healthy.

# %% [markdown]
# ## Limits
#
# - Every method here assumes that data are missing at random. If a value is missing because of what it would have
#   been, none of them can tell.
# - Values masked completely at random are an easier test than real missing values, which often come in blocks.
# - The protocol was fitted to the whole table. To score a model fairly, run the protocol inside each training
#   set.
# - The cleaned table is a single imputation, so confidence intervals computed from it are too narrow.
# - A column that is not set aside helps to impute the others. Name your outcome, and anything recorded after it.
# - The thresholds are conventions, and none of the steps knows which variables matter to your question.

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. The order of the rules.** Step 3 removes incomplete variables before incomplete people, both at 30%. Try the
# other order on `patients`. How many patients and variables are left? What if the variables go first, but at 25%?

# %% tags=["solution"]
columns_first = patients.loc[:, patients.isna().mean() <= 0.3]
columns_first = columns_first[columns_first.isna().mean(axis=1) <= 0.3]
rows_first = patients[patients.isna().mean(axis=1) <= 0.3]
rows_first = rows_first.loc[:, rows_first.isna().mean() <= 0.3]
stricter = patients.loc[:, patients.isna().mean() <= 0.25]
stricter = stricter[stricter.isna().mean(axis=1) <= 0.3]
report.say(
    f"Variables first leaves {len(columns_first)} patients and {columns_first.shape[1]} columns.",
    f"People first leaves {len(rows_first)} and {rows_first.shape[1]}: once the patients outside the trial",
    "are gone, the tests that they lacked are complete enough to stay.",
    f"Variables first at 25% leaves {len(stricter)} and {stricter.shape[1]}: those tests go, and the patients stay.",
)

# %% [markdown] tags=["solution"]
# The block of missing values can be removed as patients or as variables. Which happens turns on the order, and on a
# few points of a threshold. That choice decides who the study is about, so make it on purpose.

# %% [markdown] tags=["exercise"]
# **2. A stricter variance rule.** Work out step 6's ratio for every column of `findings`. Which would go if the
# threshold were 10 and not 19? Are those findings nuisances?

# %% tags=["solution"]
ratios = (~findings).sum() / findings.sum()
removed_findings = findings.columns[ratios > 10]
has_one = findings[removed_findings].any(axis=1)
report.say(f"A threshold of 10 removes {', '.join(removed_findings) or 'nothing'}.")
report.points(
    f"With {name}, {outcomes[findings[name]].mean():.0%} died." for name in removed_findings
)
report.say(
    f"Among the patients with none of them, {outcomes[~has_one].mean():.0%} died. A finding whose patients die far",
    "more often than that, or far less, is no nuisance, but the rule removes it all the same.",
)

# %% [markdown] tags=["exercise"]
# **3. Leaving the outcome out.** Simulate 2,000 people with $y = x + \text{noise}$, so that the true slope is 1.
# Mask half of $x$, impute it ten times without $y$ and ten times with it, and pool the slopes. statsmodels' `OLS`
# is used just as `Logit` is. Before you run it, guess what the first slope will be.

# %% tags=["solution"]
from statsmodels.regression.linear_model import OLS

rng = np.random.default_rng(seed)
x = pd.DataFrame({"x": rng.normal(size=2000)})
response = x.x + rng.normal(size=2000)
x_masked = pp.blank_at_random(x, 0.5, seed + 1)
methods_compared = {
    "Without": [pp.ChainedImputer(random_state=m).fit_transform(x_masked) for m in range(10)],
    "With": pp.multiple_imputations(x_masked, response, n_imputations=10, seed=seed),
}
for method_name, completions in methods_compared.items():
    pooled = pp.pool_fits(
        [OLS(response, completed.assign(intercept=1)).fit() for completed in completions]
    )
    report.say(f"{method_name} the outcome, the simulated slope is {pooled.estimate.x:.2f}.")

# %% [markdown] tags=["solution"]
# Without the outcome, half of the $x$ values are unrelated to $y$, so about half of the slope is lost.

# %% [markdown] tags=["exercise"]
# **4. A variable in disguise.** Make a table of bilirubin, its logarithm, and whether it is above 2. Give it to a
# `Protocol`, and read its `audit_`. Which columns go, and at which step? Would step 4 alone have done the same?

# %% tags=["solution"]
bili = patients.bili
disguised = pd.DataFrame({"bili": bili, "high_bili": (bili > 2) * 1, "log_bili": np.log(bili)})
disguised_audit = pp.Protocol().fit(disguised).audit_
report.points(
    f"Step {entry.step} removes {entry.column}, {entry.reason}."
    for entry in disguised_audit.itertuples()
)
correlation_removals = pp.CorrelationScreen().fit(disguised).removed_
report.say(f"Step 4 alone would have removed {' and '.join(correlation_removals)}.")

# %% [markdown] tags=["solution"]
# No. Correlation measures linear association only, so it can keep a column that says nothing new, and it does
# not know which column was the original.

# %% [markdown]
# ## Record

# %% tags=["user-data", "hide-input"]
manuscript.write_manuscript(
    report, X, protocol, cohort, unit_name, imputation=imputation, max_missing_in_column=most_missing_in_column,
    max_missing_in_row=most_missing_in_row, max_correlation=most_correlation, masked_fraction=blanked_share,
)  # fmt: skip

# %% tags=["answer"]
removed = protocol.audit_.query("action == 'removed' and column != '(rows)'").column
losses = []
if is_removed.any():
    losses.append(
        f"It removed {is_removed.sum():,} of the {unit_name} ({is_removed.mean():.1%}) for missing values."
    )
if len(removed):
    removed_labels = [name_variable(name, codebook) for name in removed[:6]]
    if len(removed) > 6:
        removed_labels.append(f"{len(removed) - 6:,} more")
    losses.append(f"Screening removed {join_words(removed_labels)}.")
report.answer(
    f"From {len(X):,} {unit_name} and {X.shape[1]:,} variables, the protocol gave complete data for",
    f"{len(cleaned):,} {unit_name} in {cleaned.shape[1]:,} numeric columns.",
    *losses,
)

# %% tags=["answer", "example-data"]
if removes_non_trial_rows:
    report.answer(f"Its rule on people removes all {(~in_trial).sum()} patients outside the trial.")

# %% tags=["answer", "if-compare"]
auc_gain = gains.get(("As observed", "forest"))
findings = preprocessing_tables.describe_forest_imputation(imputation_scores, auc_gain)
report.answer(*findings)

# %% tags=["user-data", "if-compare", "hide-input"]
manuscript.write_comparison_results(report, findings)

# %% tags=["hide-input"]
report.results(
    columns_in=X.shape[1], columns_out=cleaned.shape[1], rows_in=len(X), rows_out=len(cleaned),
    skip_patterns_suggested=len(suggested),
)  # fmt: skip
report.estimate("rows_out", len(cleaned), title="Rows of the cleaned table")
report.estimate("columns_out", cleaned.shape[1], title="Columns of the cleaned table")
report.close()
