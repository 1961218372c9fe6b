# %% [markdown] tags=["example-data"]
# # Road traffic: does resampling help to predict a rare death?
#
# About one in eighty people admitted to hospital after a road accident in Korea dies there.
# [Boo and Choi (2022)](https://doi.org/10.1186/s12889-022-13719-3) tried to predict who, with three tree ensembles
# and four ways of correcting the *class imbalance* between deaths and survivors. XGBoost with SMOTE came first, with
# precision, recall and F1 of 86%. We follow their recipe, and ask what such a score means for the next patient.
# Their records are restricted, so **our patients are simulated**: the results show what the method does, and are no
# evidence about Korea. The [same notebook on real crashes](../reruns/rta/nass-cds.ipynb) follows this chapter.

# %% [markdown] tags=["user-data"]
# # Does resampling help with your rare outcome?
#
# When events are rare, it is tempting to rebalance the data before fitting a model. This report estimates each
# model's performance in test data that were not resampled, and compares any corrections for class imbalance that you
# chose with no correction.

# %% [markdown] tags=["example-data"]
# **Aims.** By the end you can say what each correction does, spot a score that was measured on a resampled test set,
# tell discrimination from calibration, and choose the baselines that a correction has to beat.
#
# **Prerequisites.** Logistic regression and odds ratios; trees and cross-validation, as in the
# [hepatitis chapter](hepatitis.ipynb). Other terms are explained as they come, and in the [glossary](../glossary.md).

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
# The models to compare. Logistic regression is always included, as the primary model.
models: list[Literal["logistic", "xgboost", "random-forest", "extra-trees"]] = [
    "logistic",
    "xgboost",
]
# The corrections to compare with doing nothing.
corrections: list[
    Literal["under", "over", "both", "smote", "tomek", "enn", "smote-tomek", "smote-enn", "weights"]
] = ["under", "over", "smote", "weights"]
# Columns within whose levels the main model is also scored; by default two with few levels.
subgroups: Columns | None = None
# For a column, the values that mark the severe cases, on which the published recipe is run a second time.
severe: dict[str, Values] | None = None
# The number of cross-validation folds.
folds: Folds = 5  # quick: 3
# The proportion of rows in a single test set, in place of cross-validation.
test_share: Share | None = None
# The number of trees in each ensemble. The published recipe's two forests, which are slow, get a fifth as many.
n_trees: Count = 100  # quick: 8
# The number of rows when there is no data file; empty for the study's full size.
rows: Count | None = None  # quick: 8000
# The random seed; the same seed gives the same results.
seed: Seed = 0

# %% [markdown]
# ## The data

# %% [markdown] tags=["example-data"]
# The simulator assigns sex, role, site and pattern of injury in the paper's proportions, and gives each patient one of
# about a thousand ICD-10 diagnosis codes. Age, the injury and the kind of accident then set the odds of death, and
# as many patients die as in the paper. The sizes of those effects are our invention; `data/rta.md` says which
# figures are the paper's. The eight predictors are the ones that the paper started from.

# %%
import numpy as np
import pandas as pd

from analysis_lib.data import choices_in, define_cohort, open_source
from analysis_lib.report import Report

read_options = {"own": "rta", "encoding": encoding, "column_names": column_names}
source = open_source(data, sheet=sheet, rows=rows, seed=seed, **read_options)
cohort = define_cohort(source, least_events=max(20, folds), **choices_in(globals()))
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
from analysis_lib.classify import ARMS, MODELS
from analysis_lib.evaluate import build_subgroup_masks
from analysis_lib.report import figures, join_words, style
from analysis_lib.workflows.imbalance import figures as imbalance_figures
from analysis_lib.workflows.imbalance import sections

settings = source.settings.get("recipe", {})
subgroup_masks = build_subgroup_masks(cohort, subgroups or settings.get("subgroups"))
sections.show_characteristics(report, cohort, settings.get("characteristics"))

# %% [markdown] tags=["replication"]
# ## As published

# %% [markdown] tags=["replication", "example-data"]
# ### Diagnoses and severity
#
# The paper first plots each patient's primary diagnosis against an additional one. A code's first two characters
# give the part of the body: S0 is the head, S2 the chest, and S4 to S6 the arm. We count the deaths in each pairing.

# %% tags=["replication", "example-data"]
import seaborn as sns

from analysis_lib.report.style import EVENT, finalise_figure

patients = cohort.table
deaths = pd.crosstab(
    patients.additional_diagnosis.str[0], patients.diagnosis.str[:2], values=y, aggfunc="sum"
)
colour_map = sns.light_palette(EVENT, as_cmap=True)
axes = sns.heatmap(deaths, annot=True, fmt=".0f", cmap=colour_map, cbar=False, yticklabels=True)
axes.set(xlabel="Primary diagnosis", ylabel="Additional diagnosis, by first letter")
axes.tick_params(rotation=0)
alt = "A grid of counts, with a column for each part of the body. Darker cells hold more events."
report.figure(
    finalise_figure(axes), "diagnoses", "Events by primary and additional diagnosis.", alt
)

# %% [markdown] tags=["replication", "example-data"]
# It then calls superficial injuries, open wounds, sprains and dislocations *mild*, and the rest *severe*, and tests
# whether mortality differs between the two. It reports a chi-squared of 952.2.

# %% tags=["replication", "hide-input"]
from scipy.stats import chi2_contingency

from analysis_lib.data import find_columns, require_matches
from analysis_lib.errors import InputError
from analysis_lib.report import format_p

is_severe = np.ones(len(y), bool)
for name, values in (severe or settings.get("severe", {})).items():
    [column] = find_columns(cohort.table, name, "severe")
    is_severe &= require_matches(cohort.table[column], values, "severe").to_numpy()

samples = {"all participants": np.ones(len(y), bool)}
if not is_severe.all():
    # SMOTE needs six events in a training set, and each fold one to test.
    if np.bincount(y[is_severe], minlength=2).min() < max(12, folds):
        raise InputError("`severe` leaves too few rows of one outcome for the recipe. Widen it.")
    samples["severe cases"] = is_severe
    severity = pd.crosstab(np.where(is_severe, "Severe", "Mild"), y).rename_axis("Severity")
    counts = pd.DataFrame({"n": severity.sum(axis=1), "Events": severity[1]})
    counts["Risk"] = counts.Events / counts.n
    report.table(counts, "severity", "Events by severity.", ".1%")
    test = chi2_contingency(severity, correction=False)
    report.say(
        f"Pearson's chi-squared is {test.statistic:.1f} on one degree of freedom,",
        f"and its p value is {format_p(test.pvalue)}.",
    )
    report.replication(chi_squared=test.statistic)

# %% [markdown] tags=["replication"]
# ### Balancing the classes
#
# The rarer outcome is the *minority class*, and the commoner the *majority class*. When events are rare, a model
# seldom gives anyone a risk above one half, and so seems to predict no events at all. The recipe tries four
# corrections, each of which makes the two classes count equally. Under-sampling discards observations of the majority
# class, and over-sampling duplicates those of the minority class. SMOTE makes synthetic events, each part of the way
# from a real event to one of its five nearest neighbours among the events. Class weights keep the data as they are,
# and count each event many times.
#
# First the recipe standardises every predictor to a mean of 0 and a standard deviation of 1. For that, categories must
# be numbers, so we number their levels in order. Then it applies SMOTE to the whole sample.

# %% tags=["replication"]
from imblearn.over_sampling import SMOTE
from sklearn.preprocessing import StandardScaler

codes = X.apply(lambda column: column.cat.codes if column.dtype == "category" else column)
standardised = StandardScaler().fit_transform(codes.fillna(codes.median()))

X_resampled, y_resampled = SMOTE(random_state=seed).fit_resample(standardised, y)
pd.DataFrame(
    {"Observed": np.bincount(y), "After SMOTE": np.bincount(y_resampled)}, ["Other", "Event"]
)

# %% [markdown] tags=["replication"]
# ### Choosing the predictors
#
# Three *ensembles*, which are models made of many trees, are fitted to the resampled data. A
# [random forest](../glossary.md#random-forest) averages trees grown on bootstrap samples; Extra-Trees averages trees
# whose cut points are drawn at random; [XGBoost](../glossary.md#xgboost) uses *gradient boosting*: it adds trees one
# by one, each correcting the errors so far. A predictor is dropped if it has under 10% of the importance in all
# three.

# %% tags=["replication"]
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from xgboost import XGBClassifier

forest_trees = max(1, n_trees // 5)
xgboost = XGBClassifier(n_estimators=n_trees, random_state=seed, n_jobs=1)
ensembles = {
    "Random forest": RandomForestClassifier(forest_trees, random_state=seed, n_jobs=-1),
    "Extra-Trees": ExtraTreesClassifier(forest_trees, random_state=seed, n_jobs=-1),
    "XGBoost": xgboost,
}
importances = pd.DataFrame(index=X.columns)
for name, model in ensembles.items():
    importances[name] = model.fit(X_resampled, y_resampled).feature_importances_

is_kept = (importances >= 0.1).any(axis=1)
if not is_kept.any():  # With many predictors, none may reach 0.1.
    is_kept[:] = True
X_selected = standardised[:, is_kept]
importances.assign(Kept=is_kept)

# %% tags=["replication", "hide-input"]
import seaborn as sns

label = cohort.codebook.label
top_importances = importances.loc[importances.max(axis=1).nlargest(15).index].rename(label)
bars = (
    (100 * top_importances)
    .melt(var_name="Model", ignore_index=False)
    .reset_index(names="Predictor")
)
chart, axes = style.create_figure(1 + 0.35 * len(top_importances))
colours = {MODELS[model]: colour for model, colour in imbalance_figures.MODEL_COLOURS.items()}
sns.barplot(bars, x="value", y="Predictor", hue="Model", palette=colours, errorbar=None, ax=axes)
axes.axvline(10, color="grey", linestyle="--", linewidth=0.8)
axes.set(xlabel="Impurity importance (%)", ylabel="")
caption = "The ensembles' own importances after SMOTE. The dashes mark the recipe's cut-off."
alt = (
    f"Three bars for each predictor, and a line at 10%. {top_importances.index[0]} has the longest."
)
report.figure(chart, "published_importance", caption, alt)
kept_names = join_words(map(label, X.columns[is_kept]))
report.say(f"The rule keeps {is_kept.sum()} of the {X.shape[1]} predictors: {kept_names}.")

# %% [markdown] tags=["replication", "example-data"]
# In the paper the rule kept six, and dropped type of injury and role in the accident.

# %% [markdown] tags=["replication"]
# ### Scoring the models
#
# A patient's *predicted class* is the event when their risk passes a *threshold*, usually one half. The prediction is
# then a *true positive* if they had the event, and a *false positive* if not; an event that is missed is a *false
# negative*. *Recall*, or sensitivity, is the proportion of events that are predicted. *Precision*, or positive
# predictive value, is the proportion of predicted events that are true positives. F1 is their harmonic mean, so it is
# high only if both are.
#
# The recipe scores by [cross-validation](../glossary.md#cross-validation), without groups or sampling weights. It does
# not say whether to resample before or after the data are split into folds. Here the whole table is resampled
# **before** the split.

# %% tags=["replication"]
from sklearn.model_selection import StratifiedKFold, cross_validate

cv = StratifiedKFold(folds, shuffle=True, random_state=seed)

X_resampled, y_resampled = SMOTE(random_state=seed).fit_resample(X_selected, y)
cv_before = cross_validate(
    xgboost, X_resampled, y_resampled, cv=cv, scoring="f1", return_estimator=True
)
f1_before = cv_before["test_score"].mean()
f1_before

# %% [markdown] tags=["replication"]
# And here SMOTE runs **inside** the folds. imbalanced-learn's pipeline resamples the training set, and leaves the
# test set alone.

# %% tags=["replication"]
from imblearn.pipeline import make_pipeline

pipeline = make_pipeline(SMOTE(random_state=seed), xgboost)
cv_inside = cross_validate(pipeline, X_selected, y, cv=cv, scoring="f1", return_estimator=True)
f1_inside = cv_inside["test_score"].mean()
f1_inside

# %% [markdown] tags=["replication"]
# We do the same for each of the three models with each of the four corrections. Class weights resample nothing, so for
# them the two orders are one. To save time, the other pairings are tested on the first fold only. Two more scores join
# in: [accuracy](../glossary.md#accuracy), the proportion classified correctly, and [MCC](../glossary.md#mcc), the
# correlation between the predicted and observed classes.

# %% tags=["replication", "hide-input"]
from itertools import product

from imblearn.over_sampling import RandomOverSampler
from imblearn.under_sampling import RandomUnderSampler
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.utils.class_weight import compute_sample_weight

from analysis_lib.evaluate import SCORE_NAMES, HeldOut, Scorer
from analysis_lib.progress import track_progress

samplers = {
    "over": RandomOverSampler(random_state=seed),
    "smote": SMOTE(random_state=seed),
    "under": RandomUnderSampler(random_state=seed),
}


def fit_fold(model, arm, X, y, train):
    X_train = X[train]
    y_train = y[train]
    if arm in samplers:
        X_train, y_train = clone(samplers[arm]).fit_resample(X_train, y_train)
    weight = compute_sample_weight("balanced", y_train) if arm == "weights" else None
    return clone(model).fit(X_train, y_train, sample_weight=weight)


def score_fold(model, X_test, y_test):
    scores = Scorer(y_test).scores(
        HeldOut.of(model.predict(X_test)), ["accuracy", "precision", "recall", "f1", "mcc"]
    )
    return {SCORE_NAMES[name]: score.value for name, score in scores.items()}


def score_recipe(name, arm, timing, X, y):
    is_headline = (name, arm) == ("XGBoost", "smote")
    is_fitted_above = is_headline and len(X) == len(X_selected)
    if timing == "before" and arm in samplers:
        X, y = samplers[arm].fit_resample(X, y)
        arm = "none"
    splits = list(cv.split(X, y))[: folds if is_headline else 1]
    if is_fitted_above:
        fits = (cv_before if timing == "before" else cv_inside)["estimator"]
    else:
        tasks = (delayed(fit_fold)(ensembles[name], arm, X, y, train) for train, _ in splits)
        fits = Parallel(n_jobs=-1, prefer="threads")(tasks)
    return pd.DataFrame(
        score_fold(fit, X[test], y[test]) for fit, (_, test) in zip(fits, splits, strict=True)
    ).mean()


published = {}
for sample, row_mask in samples.items():
    score_rows = {}
    for name, arm in track_progress(
        list(product(ensembles, [*samplers, "weights"])), f"The recipe on {sample}"
    ):
        before = inside = score_recipe(name, arm, "inside", X_selected[row_mask], y[row_mask])
        if arm in samplers:
            before = score_recipe(name, arm, "before", X_selected[row_mask], y[row_mask])
        score_rows[name, ARMS[arm], "before"] = before
        score_rows[name, ARMS[arm], "inside"] = inside
    published[sample] = pd.DataFrame(score_rows).T.rename_axis(["Model", "Correction", "Resampled"])

f1 = published["all participants"].F1.unstack(sort=False)
f1.index = [f"{name}: {arm}" for name, arm in f1.index]
chart = figures.plot_published_and_corrected(f1.before, f1.inside, "F1")
caption = "F1 in the whole sample, resampling before the split (as published) and inside the folds (corrected)."
alt = "For each of twelve pairings, one dot for resampling before the split and one for inside it."
report.figure(chart, "before_and_inside", caption, alt)
report.say(
    f"XGBoost with SMOTE has an F1 of {f1_before:.2f} before the split and {f1_inside:.2f} inside",
    f"the folds. The best pairing inside the folds has {f1.inside.max():.2f}.",
)
for sample, scores in published.items():
    caption = f"The recipe's scores on {sample}, resampling before the split or inside the folds."
    report.table(scores, f"published_{sample.split()[0]}", caption)

# %% tags=["replication", "example-data", "hide-input"]
printed = {("SMOTE", score): 0.86 for score in ("Precision", "Recall", "F1")}
printed["Class weights", "Accuracy"] = 0.99
ours = published["all participants"].T["XGBoost"]
paper_comparison = pd.DataFrame(
    [[value, *ours[arm].loc[score]] for (arm, score), value in printed.items()],
    pd.MultiIndex.from_tuples(printed, names=["XGBoost with", "Score"]),
    ["The paper", "Ours, before the split", "Ours, inside the folds"],
)
report.table(paper_comparison, "beside_the_paper", "The paper's headline figures beside ours.")
report.replication(published=printed["SMOTE", "F1"])

# %% [markdown] tags=["replication"]
# ## What goes wrong
#
# Resampling before the split spoils the test set in two ways.
#
# **It is no longer new.** A duplicated or synthetic event in the test fold has its parent in the training folds, so
# the model is asked to recognise patients whom it has all but seen. This is *data leakage*. To show this, we shuffle
# the outcomes, which leaves nothing to predict, and try both orders again.

# %% tags=["replication"]
from sklearn.model_selection import cross_val_score

y_shuffled = np.random.default_rng(seed).permutation(y)

X_noise, y_noise = SMOTE(random_state=seed).fit_resample(X_selected, y_shuffled)
noise_before = cross_val_score(xgboost, X_noise, y_noise, cv=cv, scoring="f1").mean()
noise_inside = cross_val_score(pipeline, X_selected, y_shuffled, cv=cv, scoring="f1").mean()
report.say(
    f"With nothing to find, SMOTE before the split gives an F1 of {noise_before:.2f}.",
    f"Inside the folds it gives {noise_inside:.2f}.",
)

# %% [markdown] tags=["replication"]
# **Events are no longer rare in it.** This affects under-sampling too, although it duplicates nothing. *Specificity*
# is the proportion of non-events that are classified correctly. If the *prevalence*, the proportion with the event,
# is $p$, then
#
# $$\text{precision} = \frac{p \times \text{recall}}{p \times \text{recall} + (1 - p)(1 - \text{specificity})}.$$
#
# A resampled test fold has $p = 0.5$. We can put the real $p$ into the formula instead.

# %% tags=["replication"]
from imblearn.under_sampling import RandomUnderSampler
from sklearn.model_selection import cross_val_predict


def compute_precision(prevalence, recall, specificity):
    return prevalence * recall / (prevalence * recall + (1 - prevalence) * (1 - specificity))


X_under, y_under = RandomUnderSampler(random_state=seed).fit_resample(X_selected, y)
predicted = cross_val_predict(xgboost, X_under, y_under, cv=cv)
recall = predicted[y_under == 1].mean()
specificity = 1 - predicted[y_under == 0].mean()
report.say(
    f"Under-sampled, XGBoost has a recall of {recall:.2f} and a specificity of {specificity:.2f}.",
    f"With balanced classes that is a precision of {compute_precision(0.5, recall, specificity):.2f}.",
    f"With {y.mean():.1%} events it is {compute_precision(y.mean(), recall, specificity):.2f}.",
)

# %% [markdown] tags=["replication", "example-data"]
# We cannot know what the authors ran. But a precision of 86% among patients of whom 1.2% die would need almost
# perfect specificity, as the first exercise shows, whereas it comes easily from a resampled test set. **Split first,
# and resample the training set only.** To put the same question to another manuscript's score, use the [audit
# report](audit.ipynb).

# %% [markdown] tags=["example-data"]
# ## Corrected
#
# With the split in its place, does a correction help at all? The recipe never tries doing nothing, and it treats
# category codes as continuous. We give each level its own 0/1 column (*one-hot encoding*), and fit logistic
# regression with and without class weights.

# %% tags=["example-data"]
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

categories = list(X.select_dtypes("category"))
encoder = make_column_transformer(
    (OneHotEncoder(handle_unknown="ignore"), categories), remainder=StandardScaler()
)
cv = StratifiedKFold(folds, shuffle=True, random_state=seed)

risks = pd.DataFrame()
for name, class_weight in {"No correction": None, "Class weights": "balanced"}.items():
    model = make_pipeline(encoder, LogisticRegression(class_weight=class_weight, max_iter=1000))
    risks[name] = cross_val_predict(model, X, y, cv=cv, method="predict_proba")[:, 1]
risks.head()

# %% [markdown] tags=["example-data"]
# Each patient now has a risk from models that never saw them. The [AUC](../glossary.md#auc) measures
# *discrimination*, or how well those risks rank the patients: it is the probability that an event gets a higher risk
# than a non-event, so 0.5 is a coin toss. The mean risk is a first check of *calibration*, or whether they are the
# right size: it should equal the prevalence.

# %% tags=["example-data"]
from sklearn.metrics import recall_score, roc_auc_score

pd.DataFrame(
    {
        "Recall at one half": risks.apply(lambda risk: recall_score(y, risk > 0.5)),
        "AUC": risks.apply(lambda risk: roc_auc_score(y, risk)),
        "Mean risk": risks.mean(),
        "Prevalence": y.mean(),
    }
)

# %% [markdown] tags=["example-data"]
# A table like this has no intervals, so it cannot say whether a small difference is real. Nor does that loop keep a
# family in one fold, use sampling weights, or stop SMOTE from inventing a level between two others.
# `compare_corrections` is the same loop with all of these added.

# %% [markdown] tags=["user-data"]
# ## The analysis

# %% [markdown]
# The data are split first. Every step that is estimated from data, from imputation to the choice of a threshold, then
# uses the training set alone. Each way of fitting and classifying is an *arm*, and three arms are baselines:
#
# - **majority class**, predicted for everyone;
# - **no correction**, with the usual threshold of one half;
# - **threshold only**: the same uncorrected model, with the threshold that gives the best F1 in the training set.
#
# The *primary model*, specified before seeing any result, is the last of these with logistic regression. It is lightly
# penalised, and each numeric predictor enters it as a smooth curve, called a [spline](../glossary.md#spline).

# %%
from analysis_lib.classify import Summary, compare_corrections, judge
from analysis_lib.evaluate import hold_out, make_folds

splits = (
    hold_out(y, cohort.fold_groups, test_share, seed)
    if test_share
    else make_folds(y, cohort.fold_groups, folds, seed)
)

model_options = {"models": ["logistic", *models], "corrections": corrections, "n_trees": n_trees}
design = {"groups": cohort.groups, "weights": cohort.weights, "strata": cohort.strata}
comparison = compare_corrections(X, y, splits, **model_options, **design, seed=seed)
summary = Summary(comparison)
verdicts = judge(summary)

# %% tags=["hide-input"]
sections.show_training_sizes(report, summary)

# %% [markdown]
# ### Classification
#
# An event is predicted when the risk passes the threshold. Lowering that finds more events, at the price of more
# false positives. Where a model predicts no events, its precision and MCC are undefined. Accuracy says little when
# events are rare, since always predicting the majority class scores well.

# %% [markdown] tags=["if-corrections"]
# A correction makes the same trade, so its fair comparator is the "threshold only" row.

# %% tags=["hide-input"]
sections.show_classification(report, summary, cohort)

# %% [markdown]
# ### Discrimination and calibration
#
# Risks can be judged without any threshold, on two counts.
#
# *Discrimination.* An AUC of 0.5 is a coin toss, and 1 is perfect. [Average
# precision](../glossary.md#average-precision) is the precision averaged over all levels of recall; a model with no
# skill scores the prevalence.
#
# [*Calibration.*](../glossary.md#calibration) Of those given a risk of 10%, one in ten should have the event. The
# *calibration intercept* is negative when risks are too high, and the *calibration slope* is below 1 when they are too
# extreme. The [Brier score](../glossary.md#brier-score), the mean squared error of the risks, reflects both counts.

# %% tags=["hide-input"]
sections.show_risks(report, summary)

# %% [markdown]
# ### Decision curves
#
# The curves show the same at every threshold. In C, a line below the diagonal overstates risk. D is a *decision
# curve*. Someone who would act at a risk of $t$ accepts $(1 - t)/t$ false positives for each true positive, so their
# [net benefit](../glossary.md#net-benefit) is
#
# $$\frac{\text{true positives} - \text{false positives} \times t / (1 - t)}{n}.$$
#
# A model is useful where its line is above both *treat all* and *treat none*, which scores zero. The
# [ROC curve](../glossary.md#roc-curve) in A sets sensitivity against the false-positive rate, and the area under it
# is the AUC.

# %% tags=["hide-input"]
sections.show_curves(report, summary)

# %% [markdown]
# ### Differences from no correction
#
# All the arms are scored on the same participants, so similar arms share much of their sampling error, and it cancels
# in their *paired difference*. Look at whether a difference's interval excludes zero, not at whether two scores'
# intervals overlap.

# %% tags=["hide-input"]
sections.show_differences(report, summary)

# %% [markdown] tags=["if-corrections"]
# ### Can recalibration repair the risks?
#
# A model trained where half the observations are events believes that events are common.
# [Recalibration](../glossary.md#recalibration) gives its log odds a new intercept and slope. This can mend the size of
# the risks, but not their order, so it cannot win back a loss in discrimination.

# %% tags=["if-corrections", "hide-input"]
sections.show_recalibration(report, summary)

# %% [markdown]
# ### What do the models rely on?
#
# An ensemble's own importances describe its training set, and favour predictors with many values.
# [Permutation importance](../glossary.md#permutation-importance) instead shuffles one predictor in the test set, and
# measures the AUC that is lost. Correlated predictors cover for each other, so a small loss does not show that one is
# unrelated to the outcome.

# %% tags=["hide-input"]
from analysis_lib.classify import held_out_importance, mean_shap_values
from analysis_lib.report import get_outcome_groups

importance = held_out_importance(comparison, seed).head(12)
colours = [imbalance_figures.MODEL_COLOURS[model] for model in comparison.held_out]
chart = figures.plot_intervals(
    importance, "Decrease in AUC when permuted", reference=0, colours=colours
)
caption = "Permutation importance of the leading predictors, with 95% confidence intervals."
alt = f"Loss of AUC for each predictor. Logistic regression loses most with {importance.index[0]}."
report.figure(chart, "importance", caption, alt)
report.csv(importance.rename_axis("Predictor"), "importance")

if "xgboost" in models:
    report.say(
        "SHAP values explain one prediction at a time. They divide the difference between one log odds",
        "and the average among the predictors, so their mean size shows which move XGBoost most.",
    )
    shap = mean_shap_values(comparison, seed).head(12)
    shap.columns = list(get_outcome_groups(cohort))
    chart = figures.plot_intervals(
        shap, "Mean absolute SHAP value (log odds)", colours=[style.EVENT, style.OTHER]
    )
    caption = "Mean absolute SHAP values of XGBoost in the test data, by outcome."
    alt = f"Two dots for each predictor. Among events, {shap.index[0]} lies farthest to the right."
    report.figure(chart, "shap", caption, alt)

# %% [markdown]
# ### Subgroups
#
# A model that is right on average can be wrong for some people. Compare each subgroup's mean risk with its observed
# risk. The AUC is often lower within a subgroup, because its members are more alike.

# %% tags=["hide-input"]
sections.show_subgroups(report, summary.subgroups(subgroup_masks), len(subgroup_masks))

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
# To go on to a model that can be published and used, with its sample size and its equation, run the
# [predict report](predict.ipynb).
#
# ## Limits
#
# - Internal validation speaks for this population. Another place or year needs external validation, which `test_data`
#   gives.
# - The models' settings are fixed, not tuned. With other settings, a correction could matter more or less.
# - F1 is only one way to choose a threshold. In practice it should follow from the cost of each kind of error.
# - Many differences are shown, each with its own 95% interval, so a few will exclude zero by chance.
# - All of this describes prediction, not causes.
# - The check for data leakage catches blatant ones only. Make sure that each predictor is known before the outcome.

# %% [markdown] tags=["example-data"]
# For this chapter's data in particular:
#
# - The simulator adds up effects on the log odds, which suits logistic regression. The
#   [real crashes](../reruns/rta/nass-cds.ipynb) are the fairer contest between the models.
# - A thousand codes for so few deaths leave much room for overfitting, and duplicating the deaths gives the noise
#   more weight.
# - An operation takes place during the stay, so a model that uses it could not be run on admission.

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. What would 86% take?** Suppose that 1.2% of patients die, and that a model finds 86% of the deaths. What
# specificity does it need for a precision of 86%? What is its precision if its specificity is 86%?

# %% tags=["solution"]
true_positives = 0.012 * 0.86
survivors = 1 - 0.012
false_positives = true_positives / 0.86 - true_positives
report.say(
    f"It needs a specificity of {1 - false_positives / survivors:.2%}.",
    f"At 86%, its precision is {true_positives / (true_positives + 0.14 * survivors):.1%}, because a small fraction of",
    "the many survivors far outnumbers the deaths.",
)

# %% [markdown] tags=["exercise"]
# **2. A correction in disguise.** Take the uncorrected column of `risks`, and predict death when the risk is above
# the prevalence, `y.mean()`. Compare the recall and specificity with those of class weights at one half. What do you
# conclude?

# %% tags=["solution"]
low_threshold = risks["No correction"] > y.mean()
weighted = risks["Class weights"] > 0.5
for name, predicted in {"The low threshold": low_threshold, "Class weights": weighted}.items():
    recall = predicted[y == 1].mean()
    specificity = 1 - predicted[y == 0].mean()
    report.say(f"{name}: recall {recall:.2f}, specificity {specificity:.2f}.")
report.say(
    f"The two predict the same class for {(low_threshold == weighted).mean():.0%} of patients."
)

# %% [markdown] tags=["solution"]
# The gain in recall needs no correction. Balancing the classes multiplies everyone's odds by roughly the same number,
# so a risk of one half after it is about the prevalence before it. Moving the threshold there does the same job,
# and leaves the risks their true size.

# %% [markdown] tags=["exercise"]
# **3. Undo it by hand.** A risk $r$ has odds of $r / (1 - r)$, and class weights multiply those by about $(1 - p)/p$,
# where $p$ is the prevalence. Divide the odds of the weighted column of `risks` by that number, and turn them back
# into risks. What happens to the mean risk and the AUC?

# %% tags=["solution"]
weighted_risk = risks["Class weights"]
odds = weighted_risk / (1 - weighted_risk) * y.mean() / (1 - y.mean())
corrected_risk = odds / (1 + odds)
report.say(
    f"The mean risk goes from {weighted_risk.mean():.1%} to {corrected_risk.mean():.1%}, where {y.mean():.1%} are",
    f"events. The AUC was {roc_auc_score(y, weighted_risk):.3f}, and is {roc_auc_score(y, corrected_risk):.3f}.",
)

# %% [markdown] tags=["solution"]
# Dividing all the odds by one number changes their size but not their order, so the AUC stays as it was. Nor does it
# mend risks that are too extreme, which is why recalibration estimates a slope as well.

# %% [markdown] tags=["exercise"]
# **4. Who goes to intensive care?** A hospital would admit 20 patients to intensive care to have one of those who
# would die there. Which threshold is that? Use the formula for net benefit on both columns of `risks`. Which model
# should the hospital use?

# %% tags=["solution"]
threshold = 1 / 20
admitted = risks > threshold
true_positives = admitted[y == 1].sum()
false_positives = admitted[y == 0].sum()
benefit = 1000 * (true_positives - false_positives * threshold / (1 - threshold)) / len(y)
report.say(
    f"The threshold is {threshold:.0%}. Per 1,000 patients, the net benefit is",
    f"{benefit['No correction']:.1f} with no correction and {benefit['Class weights']:.1f} with",
    f"class weights, so the better choice is {benefit.idxmax().lower()}.",
)

# %% [markdown] tags=["solution"]
# The threshold comes from the decision, and is applied to the risk as stated. If the risks are inflated, many
# patients pass it who should not, however well the model ranks them.

# %% [markdown]
# ## Record

# %% tags=["user-data", "hide-input"]
manuscript.write_manuscript(report, cohort, summary, verdicts)

# %% tags=["answer"]
report.answer(cohort.doubt(verdicts.best_auc))

# %% tags=["answer", "if-test_data"]
sections.write_external_answer(report, external_summary, external_cohort)

# %% tags=["answer", "replication"]
report.answer(
    f"XGBoost with SMOTE has an F1 of {f1_before:.2f} when the data are resampled before the split,",
    f"and {f1_inside:.2f} when only the training folds are.",
)
report.replication(f1=f1_before, f1_inside=f1_inside, f1_shuffled=noise_before)

# %% tags=["answer"]
sections.write_answer(report, summary, verdicts, cohort, source.simulated)

# %% tags=["hide-input"]
sections.record_results(report, summary)
report.close()
