# %% [markdown] tags=["example-data"]
# # Mental health: can under-sampling make a model perfect?
#
# A study of mental-health treatment generated 1,734,982 patients, each given psychotherapy or medication, and asked
# which of seven ways of balancing the two works best. Its software could not cope with so many, so it drew
# 10,000. Six methods were right about half the time. The seventh, random under-sampling, was right every time.
# We rebuild the experiment, look for what could produce a perfect score, and then run all seven methods on all the
# patients. The study's data were never published, so **our patients are simulated**, and no result here is evidence
# about any treatment. We could not confirm its title or authors, and so give no citation.

# %% [markdown] tags=["user-data"]
# # Does balancing the classes help with your data?
#
# A *sampler* adds or removes observations so that two classes are more evenly matched in the training set. This
# report estimates each model's performance in test data that were not resampled, compares any samplers that you chose
# with no correction, and asks whether a larger sample would help.

# %% [markdown] tags=["example-data"]
# **Aims.** By the end you can picture what each sampler does, work out scores from a confusion matrix, recognise a
# score that is too good to be true, and read a learning curve.
#
# **Prerequisites.** The [road-traffic chapter](rta.ipynb), which explains the scores, the baselines and why the data
# are split first. The [glossary](../glossary.md) has the terms.

# %% [markdown]
# ## Parameters
#
# Each can be changed with `-p NAME VALUE`. The manual explains
# [using your own file](../guide/own-file-rare-outcome.md).

# %% tags=["hide-input"]
from analysis_lib.parameter_types import (
    Columns,
    Count,
    Folds,
    InputFile,
    Literal,
    Seed,
    Share,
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
# The outcome column.
outcome: str | None = None
# The value, or list of values, of `outcome` that counts as the event.
event: Values | None = None
# The predictor columns; empty for all that have no other role.
predictors: Columns | None = None
# Columns to leave out of the analysis.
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
# A column of sampling weights; used in every fit and score.
weights: str | None = None
# The columns whose combinations are the sampling strata.
strata: Columns | None = None
# Whether to include the published recipe; by default only on the study's own data.
replicate: bool | None = None

# A second file with the same columns, such as another year or hospital, for external validation.
test_data: InputFile | None = None
# The worksheet of `test_data`, if its workbook has several tables.
test_sheet: str | None = None
# The models to compare; by default logistic regression, which is always included, and for your file XGBoost too.
models: list[Literal["logistic", "xgboost", "random-forest", "extra-trees"]] | None = None
# The corrections to compare with doing nothing.
corrections: list[
    Literal["under", "over", "both", "smote", "tomek", "enn", "smote-tomek", "smote-enn", "weights"]
] = ["under", "over", "smote", "tomek", "enn", "smote-tomek", "smote-enn"]
# Columns within whose levels the main model is also scored; by default two with few levels.
subgroups: Columns | None = None
# The number of cross-validation folds; by default 5, but a file of over 100,000 rows gets one hold-out of a fifth.
folds: Folds | None = None
# The proportion of rows in a single test set, in place of cross-validation.
test_share: Share | None = None
# The number of trees in each ensemble.
n_trees: Count = 100  # quick: 8
# The number of rows when there is no data file; empty for the study's full size.
rows: Count | None = None  # quick: 40000
# The random seed; the same seed gives the same results.
seed: Seed = 0

# %% [markdown]
# ## The data

# %% [markdown] tags=["example-data"]
# The simulator uses the eleven variables that the study names. Each patient's chance of medication comes from a
# formula, and their treatment is then drawn by lot. We chose the formula so that about 40% get medication and a
# good model reaches the AUC of about 0.70 that the study reports; `data/mental-health.md` has the details. Because
# we know the formula, we also know the best score that any model could get.

# %%
import numpy as np
import pandas as pd

from analysis_lib.data import choices_in, define_cohort, open_source
from analysis_lib.report import Report

read_options = {"own": "mental-health", "encoding": encoding, "column_names": column_names}
source = open_source(data, sheet=sheet, rows=rows, seed=seed, **read_options)
cohort = define_cohort(source, least_events=max(20, folds or 0), **choices_in(globals()))
X, y = cohort.X, cohort.y

report = Report(source, seed=seed)
report.cohort(cohort)

# %% tags=["user-data", "hide-input"]
from analysis_lib.workflows.imbalance import manuscript

manuscript.set_outline(report, cohort)

# %% tags=["if-test_data"]
from analysis_lib.data import second_cohort

external_source = open_source(test_data, sheet=test_sheet, **read_options)
external_cohort = second_cohort(cohort, external_source)

# %% tags=["example-data"]
X.head()

# %% tags=["hide-input"]
from analysis_lib.classify import ARMS
from analysis_lib.data.simulate.mental_health import compute_true_risk
from analysis_lib.evaluate import HeldOut, Scorer, build_subgroup_masks
from analysis_lib.report import figures, style
from analysis_lib.workflows.imbalance import figures as imbalance_figures
from analysis_lib.workflows.imbalance import sections

subgroup_masks = build_subgroup_masks(cohort, subgroups or source.settings.get("subgroups"))
# The true risk is known only for the simulator's own outcome.
truth_known = source.own and (cohort.outcome, cohort.event_name) == ("treatment", "medication")
sections.show_characteristics(report, cohort)

# %% [markdown] tags=["replication"]
# ## As published
#
# ### Seven samplers
#
# Three of the seven balance the classes: random under-sampling, random over-sampling and
# [SMOTE](../glossary.md#smote). Two *clean* them, by looking at each observation's nearest neighbours. A
# [Tomek link](../glossary.md#tomek-link) is a pair of mutual nearest neighbours that differ in outcome, and the one
# in the *majority class* is removed. [Edited nearest neighbours](../glossary.md#edited-nearest-neighbours) (ENN)
# removes an observation of the majority class if its three neighbours outvote it. The last two apply SMOTE, and then
# clean both classes. imbalanced-learn has them all. By default its ENN removes an observation if even one neighbour
# disagrees, so we ask for the vote.

# %% tags=["replication"]
from imblearn.combine import SMOTEENN, SMOTETomek
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.under_sampling import EditedNearestNeighbours, RandomUnderSampler, TomekLinks

enn_all_classes = EditedNearestNeighbours(kind_sel="mode", sampling_strategy="all")
samplers = {
    "Under-sampling": RandomUnderSampler(random_state=seed),
    "Over-sampling": RandomOverSampler(random_state=seed),
    "SMOTE": SMOTE(random_state=seed),
    "Tomek links": TomekLinks(),
    "Edited nearest neighbours": EditedNearestNeighbours(kind_sel="mode"),
    "SMOTE-Tomek": SMOTETomek(random_state=seed),
    "SMOTE-ENN": SMOTEENN(random_state=seed, enn=enn_all_classes),
}

# %% [markdown] tags=["replication", "example-data"]
# On a toy table with only two predictors we can watch them work.

# %% tags=["replication", "example-data"]
y_toy = np.repeat([1, 0], [25, 105])
X_toy = pd.DataFrame(np.random.default_rng(seed).normal(size=(130, 2)), columns=["First", "Second"])
X_toy[y_toy == 1] += 1.2

panels = [X_toy.assign(Outcome=y_toy, Sampler="Original data")]
for name, sampler in samplers.items():
    X_resampled, y_resampled = sampler.fit_resample(X_toy, y_toy)
    panels.append(X_resampled.assign(Outcome=y_resampled, Sampler=name))
toy = pd.concat(panels, ignore_index=True)
toy["Outcome"] = toy.Outcome.map({1: "Event", 0: "Other"})
pd.crosstab(toy.Sampler, toy.Outcome).loc[toy.Sampler.unique()]

# %% tags=["replication", "example-data"]
import seaborn as sns

from analysis_lib.report.style import EVENT, OTHER, finalise_figure

dots = toy.groupby(list(toy), sort=False).size().reset_index(name="Copies")
grid = sns.relplot(
    dots, x="First", y="Second", hue="Outcome", size="Copies", col="Sampler", col_wrap=3,
    palette={"Event": EVENT, "Other": OTHER}, sizes=(9, 50), linewidth=0, height=1.8,
)  # fmt: skip
grid.set_titles("{col_name}")
sns.move_legend(grid, "lower right", ncols=2)
alt = "Eight scatter plots of two overlapping clouds, before and after each sampler."
report.figure(finalise_figure(grid), "toy", "Each sampler on a toy table.", alt)

# %% [markdown] tags=["replication", "example-data"]
# Notice that Tomek links and ENN do not balance the classes: they only thin out the region where the two overlap.
# Notice too that no sampler learns anything about a patient that the table did not already say.

# %% [markdown] tags=["replication"]
# ### The experiment
#
# The recipe draws 10,000 participants, trains on 80% of them after each sampler, and tests on the other 20%. It does
# not name its model, so we use logistic regression. The samplers need numbers, so each level gets a 0/1 column.

# %% tags=["replication"]
sample_rows = np.random.default_rng(seed).permutation(len(y))[:10_000]
pd.Series(y[sample_rows], name="Event").value_counts()

# %% tags=["replication", "hide-input"]
from analysis_lib.errors import InputError

# SMOTE needs six rows of each outcome to train on, and some must be left to test.
if np.bincount(y[sample_rows], minlength=2).min() < 10:
    raise InputError("The recipe's sample has too few of one outcome. Set `replicate` to false.")

# %% tags=["replication"]
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

train, test = train_test_split(
    sample_rows, test_size=0.2, stratify=y[sample_rows], random_state=seed
)

dummies = OneHotEncoder(handle_unknown="ignore", max_categories=30, sparse_output=False)
numeric_steps = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
encoder = make_column_transformer((dummies, X.dtypes == "category"), remainder=numeric_steps)
X_train = encoder.fit_transform(X.iloc[train])
y_train = y[train]
X_test = encoder.transform(X.iloc[test])
y_test = y[test]
X_train.shape

# %% tags=["replication"]
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score

model = LogisticRegression(max_iter=1000)
risks = pd.DataFrame({"No correction": model.fit(X_train, y_train).predict_proba(X_test)[:, 1]})
for name, sampler in samplers.items():
    X_resampled, y_resampled = sampler.fit_resample(X_train, y_train)
    if len(set(y_resampled)) == 2:  # In high dimensions, ENN can remove a whole class.
        risks[name] = model.fit(X_resampled, y_resampled).predict_proba(X_test)[:, 1]
risks.apply(lambda risk: accuracy_score(y_test, risk > 0.5)).rename("Accuracy")

# %% [markdown] tags=["replication"]
# When the risk is above one half, the *predicted class* is the event. A confusion matrix counts the test set by
# observed and predicted class: true and false positives, and true and false negatives. A ROC curve shows sensitivity
# against the false-positive rate at every other threshold too. The area under it is the [AUC](../glossary.md#auc).

# %% tags=["replication", "hide-input"]
from sklearn.metrics import roc_curve

scorer = Scorer(y_test, seed=seed)
arms = {name: HeldOut.of(risks[name]) for name in risks}
matrices = {name: scorer.confusion(arm) for name, arm in arms.items()}
chart = figures.plot_confusion_matrices(
    matrices, cohort.event_name, cohort.other_name, style.PUBLISHED
)
alt = "Tables of two by two: one with no correction, and one for each sampler."
report.figure(
    chart, "published_confusion", f"Confusion matrices in the test set (n = {len(test):,}).", alt
)

failed_samplers = [name for name in samplers if name not in risks]
report.points(f"{name} has no scores: it removed one class entirely." for name in failed_samplers)
published = scorer.table(arms, ["accuracy", "precision", "recall", "f1", "auc"])
caption = "The recipe's scores, with 95% confidence intervals."
report.table(published.rename_axis("Sampler"), "published_scores", caption)

chart, axes = style.create_figure(3.4)
axes.plot([0, 1], [0, 1], color=style.MUTED, linewidth=0.8, linestyle="--", label="Chance")
for arm, line_style in imbalance_figures.ARM_LINES.items():
    if ARMS[arm] in risks:
        axes.plot(*roc_curve(y_test, risks[ARMS[arm]])[:2], label=ARMS[arm], **line_style)
axes.set(xlabel="1 − specificity", ylabel="Sensitivity")
axes.legend(loc="lower right")
alt = "ROC curves, one with no correction and one for each sampler, and the diagonal of chance."
report.figure(chart, "published_roc", "The recipe's ROC curves.", alt)

under = published.loc["Under-sampling"]
aucs = [auc.value for auc in published.AUC]
report.say(
    f"The AUCs run from {min(aucs):.3f} to {max(aucs):.3f}.",
    f"Under-sampling has an accuracy of {under.Accuracy:.1%} and an F1 of {under.F1.value:.2f}.",
)

# %% [markdown] tags=["replication", "example-data"]
# ### The study's own figures
#
# The study prints the counts in its seven matrices, so we can work its scores out again. The recall and precision
# that it quotes for over-sampling, 0.5467 and 0.6347, come out when the larger class counts as the event. We take
# that class to be psychotherapy, and for this table alone we count it as the event too.

# %% tags=["replication", "example-data"]
counts = pd.DataFrame(source.settings["printed_matrices"], ["TP", "FN", "FP", "TN"]).T
counts

# %% tags=["replication", "example-data"]
printed = pd.DataFrame(
    {
        "Accuracy": (counts.TP + counts.TN) / counts.sum(axis=1),
        "Precision": counts.TP / (counts.TP + counts.FP),
        "Recall": counts.TP / (counts.TP + counts.FN),
        "F1": 2 * counts.TP / (2 * counts.TP + counts.FN + counts.FP),
    }
)
printed.loc["over"]

# %% tags=["replication", "example-data", "hide-input"]
printed["Printed AUC"] = pd.Series(source.settings["printed_auc"])
printed["Our accuracy"] = [published.Accuracy[ARMS[arm]].value for arm in printed.index]
caption = (
    "The study's scores, from its printed matrices. The last column is from our simulated data."
)
report.table(
    printed.rename(ARMS).rename_axis("Sampler"), "printed", caption, ".3f", simulated=False
)
other_accuracies = printed.Accuracy.drop("under")
over = counts.loc["over"]
report.say(
    f"Six of its methods have accuracies from {other_accuracies.min():.1%} to"
    f" {other_accuracies.max():.1%}. Predicting the majority class",
    f"for its whole test set would get {(over.TP + over.FN) / over.sum():.1%}.",
)
report.replication(published=printed.F1["under"])

# %% [markdown] tags=["replication"]
# ## What goes wrong
#
# ### Under-sampling cannot make a model perfect
#
# Under-sampling changes the training set, but not what can be known about someone in the test set. If two people have
# the same predictors and different outcomes, every model gets one of them wrong. The error that even the best
# possible model makes is the *irreducible error*, or Bayes error. Could a lucky draw still come close? We
# under-sample many times, and keep the best result.

# %% tags=["replication"]
accuracies = []
for replicate_seed in range(seed, seed + 50):
    X_under, y_under = RandomUnderSampler(random_state=replicate_seed).fit_resample(
        X_train, y_train
    )
    accuracies.append(model.fit(X_under, y_under).score(X_test, y_test))
report.say(f"Over 50 draws, accuracy runs from {min(accuracies):.1%} to {max(accuracies):.1%}.")

# %% tags=["replication", "example-data", "hide-input"]
if truth_known:
    risk = compute_true_risk(cohort.table)
    report.say(
        f"Even the simulator's own formula can expect only {np.maximum(risk, 1 - risk).mean():.1%},",
        "because treatment is partly a matter of chance. That is the ceiling for any sampler, though one test set",
        "can pass it a little by luck.",
    )

# %% [markdown] tags=["replication"]
# ### Data leakage can
#
# Now we plant a [leak](../glossary.md#leakage) on purpose: a copy of the outcome among the predictors. This is
# *target leakage*. It is an easy slip, since some resampling functions return the outcome as one more column, under a
# new name.

# %% tags=["replication"]
from sklearn.metrics import confusion_matrix

leaky_train = np.column_stack([X_train, y_train])
leaky_test = np.column_stack([X_test, y_test])
X_under, y_under = samplers["Under-sampling"].fit_resample(leaky_train, y_train)
leaked = {
    "Under-sampling, leaked": model.fit(X_under, y_under).predict_proba(leaky_test)[:, 1],
    "No correction, leaked": model.fit(leaky_train, y_train).predict_proba(leaky_test)[:, 1],
}
pd.DataFrame(confusion_matrix(y_test, leaked["Under-sampling, leaked"] > 0.5)).rename_axis(
    index="Observed", columns="Predicted"
)

# %% tags=["replication", "hide-input"]
runs = {"Under-sampling": arms["Under-sampling"]} | {
    name: HeldOut.of(leaked[name]) for name in leaked
}
leak = scorer.table(runs, ["accuracy", "precision", "recall", "f1", "auc"]).rename_axis("Run")
leak = leak.map(lambda score: score.value)
report.table(leak, "leak", "Test scores without and with the copy of the outcome that we planted.")
report.replication(
    f1=under.F1.value, accuracy=under.Accuracy.value, f1_leaked=leak.F1["Under-sampling, leaked"]
)

# %% [markdown] tags=["replication", "example-data"]
# The leak does its work with or without a sampler. We cannot know what the authors ran, and other slips, such as
# comparing the true outcomes with themselves, would give the same matrix. But the sampler cannot be the cause.
# **Treat a perfect score as a fault until you have shown otherwise.** The [audit report](audit.ipynb) puts another
# manuscript's score to the test.

# %% [markdown] tags=["example-data"]
# ## Corrected
#
# We now use all the patients. imbalanced-learn finds neighbours by comparing each with every other, which at the
# study's size is about a million million steps. Its plain SMOTE also treats 0/1 columns as continuous, and so makes
# patients who are partly married. Our samplers keep categories whole, and their search skips whole sets of patients
# who already differ in too many answers to be near.

# %% [markdown] tags=["user-data"]
# ## The analysis

# %% [markdown]
# This is the comparison of the [road-traffic chapter](rta.ipynb), which explains each score and figure. The data are
# split first. Each way of fitting and classifying is an *arm*, and the *primary model* is "threshold only":
# uncorrected logistic regression, with the threshold that gives the best F1 in the training set.

# %%
from analysis_lib.classify import Summary, compare_corrections, judge
from analysis_lib.evaluate import hold_out, make_folds

if test_share or (not folds and (source.own or len(y) > 100_000)):
    splits = hold_out(y, cohort.fold_groups, test_share or 0.2, seed)
else:
    splits = make_folds(y, cohort.fold_groups, folds or 5, seed)

comparators = models or ([] if source.own else ["xgboost"])
model_options = {
    "models": ["logistic", *comparators],
    "corrections": corrections,
    "n_trees": n_trees,
}
design = {"groups": cohort.groups, "weights": cohort.weights, "strata": cohort.strata}
comparison = compare_corrections(X, y, splits, **model_options, **design, seed=seed)
summary = Summary(comparison)
verdicts = judge(summary)

# %% tags=["hide-input"]
sections.show_training_sizes(report, summary)

# %% [markdown]
# ### Classification
#
# F1 ignores the true negatives, so when events are common it favours predicting a great many.

# %% tags=["hide-input"]
sections.show_classification(report, summary, cohort)

# %% [markdown]
# ### Discrimination and calibration
#
# A calibration slope below 1 means risks that are too extreme.

# %% [markdown] tags=["if-corrections"]
# Cleaning by neighbours tends to cause that, since it removes the very observations that show how uncertain the
# outcome is.

# %% tags=["hide-input"]
sections.show_risks(report, summary)
optimal_auc = None
if truth_known:
    is_test_row = ~np.isnan(comparison.headline.risk)
    true_predictions = HeldOut.of(np.where(is_test_row, compute_true_risk(cohort.table), np.nan))
    optimal_auc = comparison.scorer.scores(true_predictions, ["auc"])["auc"].value
    auc_shortfall = summary.change(true_predictions, comparison.headline, "auc")
    report.say(
        f"The ceiling, from the simulator's own formula on the same patients, is an AUC of {optimal_auc:.3f}.",
        f"Its difference from the uncorrected model is {auc_shortfall:.5f}.",
    )
    report.results(best_possible_auc=optimal_auc)
sections.show_curves(report, summary)

# %% [markdown]
# ### Differences, and subgroups
#
# In a large sample even a trifling difference is statistically significant, so read its size as well.

# %% tags=["hide-input"]
sections.show_differences(report, summary)
sections.show_recalibration(report, summary)
sections.show_subgroups(report, summary.subgroups(subgroup_masks), len(subgroup_masks))

# %% [markdown]
# ### How large a sample is enough?
#
# A [learning curve](../glossary.md#learning-curve) fits the model to subsamples of the training set, and scores each
# on the same test set. If it is still climbing at its right-hand end, more data would help. Each size is drawn five
# times and averaged.

# %%
from analysis_lib.classify import learning_curve

curve = learning_curve(comparison, sizes=[125, 250, 500, 2000, 8000, 32_000, 128_000], seed=seed)

# %% tags=["hide-input"]
n_training_rows = curve.index[-1]
cost = pd.DataFrame({"AUC": curve.auc, "AUC lost": curve.auc[n_training_rows] - curve.auc})
cost["Mean change in risk (percentage points)"] = 100 * curve["shift"]
if len(curve) == 1:
    report.say("There are too few in the minority class to try smaller samples.")
else:
    chart, axes = style.create_figure(2.8)
    axes.fill_between(
        curve.index, curve.lowest, curve.highest, color=style.CORRECTED, alpha=0.15, lw=0
    )
    axes.plot(curve.auc, color=style.CORRECTED, marker="o", markersize=4, label="No correction")
    if optimal_auc:
        axes.axhline(
            optimal_auc, color=style.MUTED, linewidth=0.8, linestyle="--", label="The best possible"
        )
    style.set_log_scale(axes)
    axes.set(xlabel="Training set size", ylabel="AUC in the test set")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.legend(loc="lower right")
    caption = "Learning curve of logistic regression. The band spans the random subsamples."
    alt = (
        "The test AUC against the training set size, on a logarithmic scale, with a band around it."
    )
    report.figure(chart, "learning_curve", caption, alt)
    caption = f"Performance with smaller training sets, relative to the full one (n = {n_training_rows:,})."
    formats = {"AUC": ".4f", "AUC lost": ".4f", "*": ".1f"}
    report.table(cost.rename_axis("Training set size"), "learning_curve", caption, formats)

# %% tags=["replication", "hide-input"]
if len(train) in cost.index[:-1]:
    _, auc_loss, shift = cost.loc[len(train)]
    sample_auc = published.AUC["No correction"]
    full_auc = summary.headline["auc"]
    report.say(
        f"The recipe's sample leaves {len(train):,} to train on. That costs {auc_loss:.3f} in AUC, and",
        f"moves a predicted risk by {shift:.1f} percentage points on average. It also leaves few to",
        f"test on: the AUC's interval is {sample_auc.high - sample_auc.low:.3f} wide, against",
        f"{full_auc.high - full_auc.low:.3f} with the whole sample.",
    )

# %% [markdown] tags=["user-data"]
# ### Odds ratios

# %% tags=["user-data", "hide-input"]
from analysis_lib.classify import estimate_odds_ratios
from analysis_lib.report import describe_outcome, show_odds_ratios

show_odds_ratios(report, estimate_odds_ratios(X, y, **design), describe_outcome(cohort))

# %% [markdown] tags=["if-test_data"]
# ### External validation

# %% tags=["if-test_data", "hide-input"]
from analysis_lib.classify import compare_on_second_file

external_summary = Summary(
    compare_on_second_file(cohort, external_cohort, **model_options, seed=seed)
)
sections.show_external_validation(report, external_summary, external_cohort)

# %% [markdown]
# ### Advice

# %% tags=["hide-input"]
sections.show_evidence(report, summary, verdicts)

# %% [markdown]
# The [predict report](predict.ipynb) works out the sample size by formula, and ends in a model that can be used.
#
# ## Limits
#
# The [road-traffic chapter](rta.ipynb)'s limits hold here too: the models are not tuned, the scores speak only for
# this population, and only you can know whether each predictor was recorded before the outcome.

# %% [markdown] tags=["example-data"]
# For this chapter's data in particular:
#
# - Our simulator suits logistic regression, which leaves a sampler nothing to improve on, and 60:40 is hardly an
#   imbalance. The [real crashes](../reruns/rta/nass-cds.ipynb) test samplers where events are rare.
# - Many patients have the same predictors, so the seed decides which are neighbours.
# - Predicting which treatment a patient *gets* says nothing about which would do them more good.

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Which class is the event?** With over-sampling, the study correctly classified 655 of 1,198 psychotherapy
# patients, and 425 of 802 medication patients. Work out the precision, recall and F1 with medication as the event.
# What would F1 be if medication were predicted for everyone?

# %% tags=["solution"]
for name, true_positives, false_positives in [
    ("The study", 425, 1198 - 655),
    ("Medication for all", 802, 1198),
]:
    precision = true_positives / (true_positives + false_positives)
    recall = true_positives / 802
    f1 = 2 * precision * recall / (precision + recall)
    report.say(f"{name}: precision {precision:.2f}, recall {recall:.2f}, F1 {f1:.2f}.")

# %% [markdown] tags=["solution"]
# Unlike accuracy, these scores depend on which class is the event, so a report must say which it is. And an F1
# means little until you know what a rule with no skill would get.

# %% [markdown] tags=["exercise", "replication"]
# **2. Cleaning the test set.** Fit `model` to the recipe's training set. Score it on the test set as it is, and again
# after cleaning that with `enn_all_classes`, the ENN inside SMOTE-ENN. What happens to its accuracy, and why?

# %% tags=["solution", "replication"]
model.fit(X_train, y_train)
X_cleaned, y_cleaned = enn_all_classes.fit_resample(X_test, y_test)
report.say(
    f"The same model is {model.score(X_test, y_test):.1%} accurate on the {len(y_test):,} test patients,",
    f"and {model.score(X_cleaned, y_cleaned):.1%} on the {len(y_cleaned):,} cleaned ones.",
)

# %% [markdown] tags=["solution", "replication"]
# ENN looked at the outcomes in the test set, and threw away the patients who were hard to predict. The model is no
# better; its examination is easier. Nobody can remove the surprising patients in a clinic.

# %% [markdown] tags=["exercise", "replication"]
# **3. A leak that is not perfect.** In place of the copy of the outcome, add a 0/1 column that says whether a
# prescription was written: 1 for every event, and for a random 40% of the rest. What accuracy does `model` reach?
# Would that score have made you suspicious?

# %% tags=["solution", "replication"]
has_record = (y == 1) | (np.random.default_rng(seed + 1).random(len(y)) < 0.4)
model.fit(np.column_stack([X_train, has_record[train]]), y_train)
with_leak = model.score(np.column_stack([X_test, has_record[test]]), y_test)
without = accuracy_score(y_test, risks["No correction"] > 0.5)
report.say(f"The accuracy goes from {without:.1%} to {with_leak:.1%}.")

# %% [markdown] tags=["solution", "replication"]
# Such a score looks like a good model, not like a fault, and yet the prescription follows from the treatment and
# could never be known beforehand. A score gives away only a blatant leak. For the rest you must know when each
# variable was recorded.

# %% [markdown]
# ## Record

# %% tags=["user-data", "hide-input"]
manuscript.write_manuscript(report, cohort, summary, verdicts)

# %% tags=["answer"]
report.answer(cohort.doubt(verdicts.best_auc))

# %% tags=["answer", "if-test_data"]
sections.write_external_answer(report, external_summary, external_cohort)

# %% tags=["answer", "replication", "example-data"]
report.answer(
    f"Under-sampling is at best {max(accuracies):.1%} accurate in {len(accuracies)} tries, while a copy",
    f"of the outcome among the predictors gives {leak.Accuracy['Under-sampling, leaked']:.0%}.",
    f"The simulator's own formula has an AUC of {optimal_auc:.3f}." if optimal_auc else "",
)

# %% tags=["answer"]
sections.write_answer(report, summary, verdicts, cohort, source.simulated)

# %% tags=["hide-input"]
sections.record_results(report, summary)
report.close()
