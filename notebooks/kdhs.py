# %% [markdown] tags=["example-data"]
# # Under-five mortality: what predicts a child's death?
#
# Which children are most likely to die before their fifth birthday?
# [Waititu, Koskei and Onyango (2020)](https://doi.org/10.5923/j.statistics.20201005.02) put the question to the Kenya
# Demographic and Health Survey (DHS) of 2014. They balanced deaths against survivors, let a forest choose among 757
# variables, and fitted a Cox model with a concordance of 0.91, where 0.5 is a coin toss and 1 is perfect. We follow
# their recipe on a simulated survey whose true causes we know, find out where such a score comes from, and then do
# an analysis that you can run on any real DHS file.

# %% [markdown] tags=["user-data"]
# # Under-five mortality in your survey
#
# This report gives the childhood mortality rates of a Demographic and Health Survey (DHS), estimates how the hazard
# of death differs between groups of children, and measures how well a death can be predicted. For a paper on the
# determinants of mortality, from one survey or many, run the [child mortality report](child-mortality.ipynb).

# %% [markdown] tags=["example-data"]
# **Aims.** By the end you can build survival times from a DHS file, read childhood mortality rates, spot data leakage
# from a variable that a death has caused, interpret and check a survey-weighted Cox model, and judge a survival model
# on children it has not seen.
#
# **Prerequisites.** Confidence intervals, and the [lesson on survival](lesson-survival.ipynb), which introduces
# censoring, hazards and forests; and the [lesson on surveys](lesson-surveys.ipynb). Other terms are in the
# [glossary](../glossary.md).

# %% [markdown]
# ## Parameters
#
# Each can be changed with `-p NAME VALUE`. The manual explains [using your own survey](../guide/own-file-dhs.md).

# %% tags=["hide-input"]
from analysis_lib.parameter_types import (
    Columns,
    Count,
    Folds,
    InputFile,
    Literal,
    Seed,
    Threshold,
    Variables,
)

# %% tags=["parameters"]
# Your data file; a DHS children's (KR) or births (BR) recode, Stata or SPSS, zipped or not. Empty for the simulated
# survey.
data: InputFile | None = None
# The text encoding; needed only if the labels come out garbled.
encoding: str | None = None
# One region, by its name or its code in v024; empty for the whole survey.
region: str | None = None
# A condition that selects the rows to analyse; a subpopulation of the design, such as "b0 == 0" for singletons.
where: str | None = None
# The data dictionary: each column's label, unit, levels, reference or range, or how to derive it.
variables: Variables | None = None
# What to do with rows that equal an earlier row.
duplicates: Literal["keep", "drop"] | None = None
# A column of counts, if each row stands for several participants; a recode has none, so leave it empty.
frequency: str | None = None
# What the rows are called in the text.
unit_name: str = "children"
# Models and curves use the births of this many years before the interview. More than 5 needs a births recode.
years_before_survey: Count = 5
# The model's covariates, chosen before you look at the results; empty for sex, multiple_birth, mother_age,
# birth_interval, birth_order, education, wealth and residence.
covariates: Columns | None = None
# Columns to offer besides those listed in `dhs_variables.yml`, or entries written as in that file.
extra_variables: Columns | dict[str, dict | None] | None = None
# Columns to leave out of the analysis; any of the listed variables.
exclude: Columns | None = None
# Columns to keep although a check questions them; extra variables whose answers a death might change.
allow: Columns | None = None
# The columns whose combinations are the sampling strata; empty for those that DHS names for the survey.
strata: Columns | None = None
# Whether to include the published recipe; by default only on the simulated survey.
replicate: bool | None = None

# The time by which risks are given; an age in months. Past 24, it is rounded up to a birthday.
horizon: Count = 24
# The number of cross-validation folds; each has whole clusters.
folds: Folds = 5
# The number of trees in each ensemble; for the corrected analysis only.
n_trees: Count = 300  # quick: 24
# A forest selects a variable whose importance, a loss of concordance, is above this.
importance_cutoff: Threshold = 0.002
# The number of trees in each forest of the published recipe.
published_trees: Count = 1000  # quick: 100
# The number of trees with which the published recipe's missForest imputes each column.
imputation_trees: Count = 100  # quick: 5
# The most rounds that missForest may take.
imputation_rounds: Count = 5  # quick: 1
# The number of rows when there is no data file; simulated births, or empty for 20,964.
rows: Count | None = None
# The number of births in the simulated population that gives the true hazard ratios; empty to skip that comparison.
# Unused with `data`.
population_rows: Count | None = 400_000  # quick: 60_000
# The random seed; the same seed gives the same results.
seed: Seed = 0

# %%
import numpy as np
import pandas as pd
import seaborn as sns
from sklearn.base import clone

from analysis_lib.data import open_source

# %% [markdown]
# ## The data
#
# A DHS interviews women about every child they have borne. It is a *complex survey*: it does not draw them one by
# one. The country is divided into *strata*, such as the rural part of a region; villages or city blocks, called
# clusters or *primary sampling units*, are drawn within each; and households are drawn within those. Small regions
# are sampled more heavily, so each child has a *sampling weight*, in proportion to the number of children it stands
# for. Estimates need the weights, and their confidence intervals need the clusters and strata.
# %% [markdown] tags=["example-data"]
# ### A simulated survey
#
# DHS records may not be passed on, so this page uses **simulated data, which are no evidence about Kenya**. The
# simulator writes a *children's recode*, the DHS file with a row for each birth of the last five years, under the real
# variable names. Its settings are in `data/kdhs.yml`:
#
# - **Size.** The numbers of births, deaths and columns are the paper's, nationally and in Nairobi.
# - **Design.** Eight regions, each split into urban and rural strata, with clusters and unequal weights.
# - **Causes.** A handful of variables multiply the hazard of death by known ratios. That of twins fades with age,
#   and Nairobi has an excess of its own. Siblings and neighbours share some of their risk, which is called *frailty*.
# - **Reporting.** Mothers round ages at death, above all to "one year".
# - **Consequences.** As in a real recode, a death changes many answers. Most other columns are noise, or empty.
# %%
from analysis_lib.data.dhs import columns_needed, prepare_survey
from analysis_lib.data.dhs_options import parse_table_options
from analysis_lib.data.dhs_variables import choose_variables
from analysis_lib.errors import InputError
from analysis_lib.evaluate import cross_fit, cross_predict, make_folds
from analysis_lib.forest import SurvivalForest
from analysis_lib.report import Report
from analysis_lib.resample import SAMPLERS, make_sampler
from analysis_lib.survival import FollowUp, SurvivalScorer, fit_cox
from analysis_lib.workflows import kdhs as workflow

offered = choose_variables(extra_variables, exclude)
options = parse_table_options(offered, variables, where, duplicates, frequency)
offered = options.merge_variables(offered, covariates)
# The recipe uses every column. The rest of this page needs a few dozen.
needed = columns_needed(offered, strata, options)
columns = needed if data and not replicate else None
source = workflow.open_survey_file(data, encoding, columns, rows, seed)
report = Report(source, seed=seed)

# %% tags=["user-data", "hide-input"]
from analysis_lib.workflows.kdhs import manuscript

manuscript.set_outline(report)

# %% [markdown] tags=["example-data"]
# Here are a few of its columns: the cluster, the weight, the date of birth (counted in months since 1900), sex,
# whether the child is alive, its age at death in months, and its height.

# %% tags=["example-data"]
source.table[["v021", "v005", "b3", "b4", "b5", "b7", "hw3"]].groupby("b5").head(3)

# %% [markdown]
# ### Who is studied
#
# Each child's time is its age at death or, if it was alive, its age at the interview. A living child is
# [censored](../glossary.md#censoring): we know that it survived so far, not that it will reach five. Follow-up ends
# at the fifth birthday.

# %% [markdown] tags=["example-data"]
# We build these from the recode's own columns. Dates are counted in months, so a living child's age is the date of
# the interview, `v008`, less the date of birth, `b3`. (Recent surveys also give it to the day, in `b19`.) `b5` is 1 for
# a living child, and `b7` is the age at death.

# %% tags=["example-data"]
records = source.table
is_alive = records.b5 == 1
months = records.b7.mask(is_alive, records.v008 - records.b3)
months.groupby(is_alive).describe()

# %% [markdown] tags=["example-data"]
# These are completed months, so we take the middle of each, which also keeps a death in the first month from having a
# time of zero. From 24 months an age at death is in completed years, and we take the middle of the year. The *event
# indicator* marks a death before 60 months. The weight, `v005`, is stored without its six decimal places.

# %% tags=["example-data"]
time = (months + 0.5).mask(records.b7 >= 24, months // 12 * 12 + 6)
by_hand = pd.DataFrame(
    {"time": time.clip(upper=60), "died": records.b7 < 60, "weight": records.v005 / 1_000_000}
)
by_hand.groupby("died").head(3)

# %% [markdown]
# `prepare_survey` builds the time, the event indicator and the weight. It also checks the file, finds its clusters and
# strata, and turns codes into named levels.

# %%
survey_options = {"region": region, "years_before_survey": years_before_survey, "allow": allow}
survey_options |= {"strata": strata, "options": options}
survey = prepare_survey(source.table, offered, **survey_options, least_deaths=3)
children = survey.children
fixed = survey.covariates(covariates)
children[["time", "died", "weight", "cluster", *fixed[:2]]].head()

# %% [markdown] tags=["example-data"]
# Here is the largest difference between its columns and ours.

# %% tags=["example-data"]
differences = children[by_hand.columns].astype(float) - by_hand.loc[children.index].astype(float)
differences.abs().max()

# %% tags=["hide-input", "user-data"]
described = manuscript.show_cohort(report, survey, fixed, unit_name)

# %% tags=["hide-input"]
workflow.show_sample(report, source, survey, unit_name)

# %% tags=["hide-input", "user-data"]
workflow.show_recorded_answers(report, survey)

# %% [markdown]
# Deaths are the *minority class*, far outnumbered by survivors. This is called *class imbalance*.

# %% tags=["example-data"]
children.groupby("sex", observed=True).died.agg(children="size", died="sum", proportion="mean")

# %% tags=["hide-input"]
workflow.show_imbalance(report, survey)

# %% [markdown]
# ### When children die
#
# The first month is the most dangerous. A spike at 12 months is *heaping*: mothers round the age. From 24 months the
# age is asked in whole years, though a few still give months, so a 24 means any age from 24 to 35. We put those deaths
# in the middle of their year, and after the second birthday give risks only at birthdays.

# %%
workflow.show_ages_at_death(report, source, children.age_at_death[children.died])

# %% [markdown] tags=["example-data"]
# A [Kaplan–Meier curve](../glossary.md#kaplanmeier-curve) follows each child only for as long as it was seen. Most of
# its fall comes in the first year.

# %% tags=["example-data"]
from lifelines import KaplanMeierFitter

curve = KaplanMeierFitter().fit(children.time, children.died).survival_function_
axes = sns.lineplot(curve.KM_estimate, drawstyle="steps-post", color="black")
axes.set(xlabel="Age (months)", ylabel="Survival probability, unweighted", xticks=range(0, 61, 12))

# %% [markdown]
# ### Mortality rates
#
# The DHS method finds the chance of dying in each of eight age segments during the five years before the interview,
# and chains them together. *Neonatal* is the first month, *infant* the first year, and *post-neonatal* their
# difference. *Child* is ages one to four, among those who reach one, and *under-five* is birth to the fifth birthday.
# The [child mortality report](child-mortality.ipynb) adds rates by group and period, and survival curves.

# %%
overall = workflow.show_rates(report, survey)

# %% tags=["hide-input", "user-data"]
manuscript.write_rate_results(report, overall.estimate["Under-five"])

# %% [markdown] tags=["replication"]
# ## As published
#
# This recipe, from [Waititu, Koskei and Onyango (2020)](https://doi.org/10.5923/j.statistics.20201005.02), is here
# to be examined: do not quote its results. It uses no weights, clusters or strata, and only the 532 children of
# Nairobi. We take the chosen region or, without one, a sample of that size in whole clusters.

# %% tags=["replication"]
MIN_DEATHS = 20  # With fewer, an under-sampled forest has too few rows to split.
sample = children
if sample.died.sum() < MIN_DEATHS:
    raise InputError(f"The published recipe needs {MIN_DEATHS} deaths. Set `replicate` to false.")

# %% tags=["replication", "example-data", "unless-region"]
nairobi = children[survey.recode.v024 == 8]
if nairobi.died.sum() >= MIN_DEATHS:
    sample = nairobi

# %% tags=["replication", "unless-region"]
clusters = sample.groupby("cluster").died.agg(["size", "sum"]).sample(frac=1, random_state=seed)
cumulative = clusters.cumsum()
last = (cumulative["size"] - 532).abs().where(cumulative["sum"] >= MIN_DEATHS).argmin()
sample = sample[sample.cluster.isin(clusters.index[: last + 1])]
sample.died.value_counts()

# %% [markdown] tags=["replication"]
# ### Clean and impute
#
# Every column but the status itself is offered. Empty and correlated ones are dropped; the paper gives no limit, so
# we use a correlation of 0.9, and keep three that it says reached its forest. Then
# [missForest](../glossary.md#missforest) imputes each missing value with a random forest's prediction from all the
# other columns, time and status among them. The [preprocessing study](preprocessing.ipynb) explains both steps.

# %% tags=["replication"]
from analysis_lib.data import codebook_of
from analysis_lib.preprocess import CorrelationScreen, MissForest

recode = survey.recode.loc[sample.index].select_dtypes("number").drop(columns="b5")
codes = codebook_of(survey.recode).values
coded = [
    name for name in recode if name in codes and set(recode[name].dropna()) <= set(codes[name])
]
varying = recode.astype(dict.fromkeys(coded, "category")).loc[:, recode.nunique() > 1]
table = CorrelationScreen(0.9, protect=["b7", "v206", "v207"]).fit_transform(varying)

outcome = sample[["time", "died"]]
imputer = MissForest(imputation_trees, imputation_rounds, random_state=seed)
imputed = imputer.fit_transform(table.join(outcome.astype(float)))[table.columns]

# %% tags=["replication", "hide-input"]
report.say(
    f"Of {recode.shape[1]:,} columns, {recode.shape[1] - varying.shape[1]:,} are empty or constant and",
    f"{varying.shape[1] - table.shape[1]:,} correlated. That leaves {table.shape[1]:,} variables for {len(table):,}",
    f"children, of whom {sample.died.sum():,} died, with {table.isna().to_numpy().mean():.0%} of the values missing.",
    "The paper had 757 variables, 532 children and 34 deaths.",
)

# %% [markdown] tags=["replication", "example-data"]
# ### Balance, select and fit
#
# The paper's best model begins with [under-sampling](../glossary.md#under-sampling): survivors are discarded at
# random until there are as many as deaths.

# %% tags=["replication", "example-data"]
from imblearn.under_sampling import RandomUnderSampler

imputed_with_outcome = imputed.astype(float).join(outcome)
undersampled, _ = RandomUnderSampler(random_state=seed).fit_resample(
    imputed_with_outcome, outcome.died
)
undersampled.died.value_counts()

# %% [markdown] tags=["replication", "example-data"]
# It grows a survival forest on those children. scikit-survival takes the outcome as one array of status and time, and
# scores each child *out-of-bag*, by the trees that did not use it. The score is the
# [concordance](../glossary.md#concordance).

# %% tags=["replication", "example-data"]
from sksurv.ensemble import RandomSurvivalForest
from sksurv.util import Surv

X_under = undersampled[imputed.columns]
y_under = Surv.from_dataframe("died", "time", undersampled)
sksurv_forest = RandomSurvivalForest(
    published_trees, min_samples_leaf=15, oob_score=True, random_state=seed
)
sksurv_forest.fit(X_under, y_under).oob_score_

# %% [markdown] tags=["replication", "example-data"]
# Next it keeps the variables with the highest *permutation importance*: those whose shuffling costs the most
# concordance. scikit-survival's forest does not measure that, and it stores a whole curve in every node, which will
# not do for a whole survey. `SurvivalForest` is the same kind of forest, with neither drawback.

# %% tags=["replication", "example-data"]
forest = SurvivalForest(published_trees, min_samples_leaf=15, random_state=seed)
leading = forest.fit(X_under, y_under).oob_importance().importance.nlargest(8)
leading

# %% [markdown] tags=["replication", "example-data"]
# Last, it fits a [Cox model](../glossary.md#cox-model) to them, and scores it on the same children, which gives its
# *apparent performance*. The small penalty keeps the coefficients finite if a variable separates the dead from the
# living.

# %% tags=["replication", "example-data"]
from lifelines import CoxPHFitter

selected = undersampled[[*leading.index, "time", "died"]]
CoxPHFitter(penalizer=0.1).fit(selected, "time", "died").concordance_index_

# %% [markdown] tags=["replication"]
# ### The whole recipe, four ways
#
# The paper balances in four ways. *Under-sampling* discards survivors, *over-sampling* duplicates deaths, *both* does
# some of each, and [SMOTE](../glossary.md#smote) invents deaths that lie between real ones, each keeping the time of
# the child it grew from. On each balanced sample a forest keeps up to 20 variables, and a Cox model gives each one
# coefficient, codes included. A variable that fails the test of [proportional
# hazards](../glossary.md#proportional-hazards) gets a ratio for each of three ages, and is removed if it still fails.
# We use `fit_cox`, which needs no penalty: it names a term that has no estimate.

# %% tags=["replication"]
from analysis_lib.data import time_outcome

BALANCINGS = {"under": "Under-sampling", "over": "Over-sampling", "both": "Both", "smote": "SMOTE"}


def find_ph_violations(fit):
    return list(fit.ph_test("log").drop("GLOBAL").query("p < 0.05").index)


def run_recipe(X, outcome, method):
    if method:
        # The paper's "both" has about as many rows as its over-sampling.
        sampler = make_sampler(
            method, seed, per_class=sum(~outcome.died) if method == "both" else None
        )
        X, _ = sampler.fit_resample(X, outcome.died)
        outcome = outcome.iloc[sampler.sample_indices_].set_axis(X.index)
    forest = SurvivalForest(published_trees, min_samples_leaf=15, random_state=seed)
    forest.fit(X, time_outcome(outcome.time, outcome.died))
    best = forest.oob_importance().importance.nlargest(20)
    best = best.head(max(1, sum(best > importance_cutoff)))

    names = list(best.index)
    rows = pd.DataFrame(X[names].to_numpy(float), X.index, names).join(outcome)
    first = fit_cox(rows, "time", "died", names)
    fit = fit_cox(rows, "time", "died", names, by_age=find_ph_violations(first))
    removed = set(find_ph_violations(first)) & set(
        find_ph_violations(fit) if fit.estimable.any() else names
    )
    if removed and (kept := [name for name in names if name not in removed]):
        fit = fit_cox(rows, "time", "died", kept, by_age=set(find_ph_violations(first)) - removed)
    return workflow.RecipeRun(rows, forest, best, first, fit)


runs = {name: run_recipe(imputed, outcome, method) for method, name in BALANCINGS.items()}

# %% tags=["replication"]
runs["Under-sampling"].apparent_concordance

# %% tags=["replication", "hide-input"]
workflow.show_recipe_summary(report, runs)

# %% [markdown] tags=["replication"]
# The paper's three long tables come next: what each forest selected, the Schoenfeld tests, and the
# coefficients. Skim them for now. Its two figures follow, for the under-sampled model that it preferred.

# %% tags=["replication", "hide-input"]
workflow.show_recipe_models(report, survey, runs)

# %% tags=["replication", "hide-input"]
under = runs["Under-sampling"]
workflow.show_schoenfeld_residuals(report, source, under.initial_fit)
caption = "Martingale and deviance residuals of the under-sampled model (the paper's Figure 2)."
workflow.show_residuals(report, source, under.fit, "published_residuals", caption)

# %% [markdown] tags=["replication"]
# ## What goes wrong
#
# ### Data leakage: the variables know who died
#
# None of those checks asks *when* a variable got its value. Look at what the forest chose.

# %% tags=["replication"]
selected_names = runs["Under-sampling"].importance.index
missing_fractions = table[selected_names].isna().groupby(sample.died).mean().T

# %% tags=["replication", "hide-input"]
workflow.show_leaks(report, survey, under, missing_fractions)

# %% [markdown] tags=["replication"]
# A variable that the outcome has helped to set causes [data leakage](../glossary.md#leakage), here of the kind called
# *target leakage*. A recode has three sources of it:
#
# - **The outcome under another name.** B7 is the age at death. The paper's forest selected it.
# - **Answers that count or follow the death.** V206 and V207 are the mother's dead sons and daughters, this child
#   included; the paper gives V206 a hazard ratio of 7.88. Breastfeeding stops when a baby dies.
# - **Questions asked only about living children**, such as height, diet and vaccination. Every dead child's answer is
#   *structurally missing* and is imputed, and imputed values look different from real ones.

# %% tags=["replication", "example-data", "hide-input"]
workflow.show_true_causes(report, source.settings["hazard_ratios"], under)

# %% [markdown] tags=["replication"]
# ### Where the concordance goes
#
# We repair the recipe one step at a time, keeping each repair as we make the next. First it may choose only among
# variables that a death cannot have caused. Then everything, from imputing to fitting, is done on some clusters and
# scored on the others. Last, we stop balancing.

# %% tags=["replication"]
sources = {column for name in survey.candidates for column in offered[name].sources}
leak_free_table = CorrelationScreen(0.9).fit_transform(varying.filter(sorted(sources)))
clean = clone(imputer).fit_transform(leak_free_table.join(outcome.astype(float)))[
    leak_free_table.columns
]
without_leaks = {name: run_recipe(clean, outcome, method) for method, name in BALANCINGS.items()}


def fit_recipes(fold_index, fold):
    X = clone(imputer).fit(leak_free_table.iloc[fold.train]).transform(leak_free_table)
    numbers = pd.DataFrame(X.to_numpy(float), X.index, X.columns)
    models = {}
    for method, name in (BALANCINGS | {None: "No balancing"}).items():
        fit = run_recipe(X.iloc[fold.train], outcome.iloc[fold.train], method).fit
        models[name] = lambda rows, fit=fit: fit.log_hazard(numbers.loc[rows.index])
    return models


predictions = cross_fit(
    fit_recipes, leak_free_table, make_folds(sample.died, sample.cluster, folds, seed)
)

# %% tags=["replication"]
# The paper uses no weights, and that stays as it is. Only the intervals allow for the clusters.
follow_up = FollowUp.read(sample, "time", "died", cluster="cluster")
unweighted = SurvivalScorer(follow_up, sample.time.max())
held_out_concordance = {
    name: unweighted.scores(predictions[name], ["concordance"])["concordance"]
    for name in predictions
}
steps = {
    "As published": {name: run.apparent_concordance for name, run in runs.items()},
    "Drop the leaking variables": {
        name: run.apparent_concordance for name, run in without_leaks.items()
    },
    "Also cross-validate": {name: held_out_concordance[name] for name in runs},
    "Also stop balancing": {"No balancing": held_out_concordance["No balancing"]},
}
steps = pd.DataFrame.from_dict(steps, orient="index").reindex(list(steps))
steps["Under-sampling"].dropna()

# %% tags=["replication", "hide-input"]
leaky, leak_free, test_rows = steps["Under-sampling"].iloc[:3]
workflow.show_repairs(report, steps)
report.say(
    f"With under-sampling the concordance starts at {leaky.value:.2f}. Without the leaks it is",
    f"{leak_free.value:.2f}, and in cross-validation {test_rows:.2f}, which is",
    test_rows.verdict("better than", "worse than", "not clearly different from", reference=0.5),
    f"chance. Without balancing it is {steps['No balancing'].iloc[-1]:.2f}.",
)
report.replication(concordance=leaky, without_leaks=leak_free, held_out=test_rows)
report.replication(children=len(sample), deaths=sample.died.sum(), variables=table.shape[1])
report.replication(forest_concordance=under.forest.oob_score_, balanced_rows=len(under.rows))

# %% tags=["replication", "example-data", "hide-input"]
report.replication(published=0.91)

# %% [markdown] tags=["replication"]
# Balancing adds no information: a duplicated death is not a new death. Over-sampling does shrink the standard errors,
# because the model counts every duplicate. **Ask when each variable got its value, and score only on children the
# model never saw.**

# %% [markdown] tags=["example-data"]
# ## Corrected

# %% [markdown] tags=["user-data"]
# ## The analysis

# %% [markdown]
# ### Variables that a death cannot have caused
#
# Hundreds of a recode's columns leak, many too faintly for any automatic check. So the analysis starts from a short
# list of what is allowed, `data/dhs_variables.yml`, which `extra_variables` extends. The model's covariates are
# *prespecified*, or fixed before looking at the outcome, because choosing them from the data spoils their confidence
# intervals.

# %%
cohort = survey.cohort()
analysed = cohort.without(cohort.X[fixed].isna().any(axis=1).to_numpy(), "missing covariate")
complete = children.dropna(subset=fixed)
complete[fixed].iloc[:3, :5]

# %% tags=["hide-input"]
label = survey.codebook.label
others = [label(name) for name in survey.candidates if name not in fixed]
report.say(
    f"The model uses: {'; '.join(map(label, fixed))}.",
    f"The forests may also use: {'; '.join(others)}." if others else "",
)
if incomplete := len(cohort.y) - len(analysed.y):
    died = cohort.y.sum() - analysed.y.sum()
    report.say(
        f"The hazard ratios leave out {incomplete:,} children with a missing covariate, of whom {died:,} died."
    )

# %% [markdown]
# ### Hazard ratios
#
# The *hazard* is the rate of dying at a given age among children still alive. A
# [hazard ratio](../glossary.md#hazard-ratio) of 2 means twice the rate of the reference group, adjusted for the other
# covariates. The model is a weighted *complete-case analysis*, and its intervals are *design-based*: they allow for
# clusters and strata, by Taylor linearisation.

# %% [markdown] tags=["example-data"]
# Start with lifelines, and no design. It needs a 0/1 column for each level but the reference.

# %% tags=["example-data"]
import lifelines

dummies = pd.get_dummies(complete[fixed], prefix_sep=": ", dtype=float)
for name, column in complete[fixed].select_dtypes("category").items():
    reference = survey.references.get(name, column.sort_values().iloc[0])
    dummies = dummies.drop(columns=f"{name}: {reference}")
dummies = dummies.loc[:, dummies[complete.died].std() > 0]  # A level needs deaths on both sides.
dummies = dummies.join(complete[["time", "died"]])
plain = lifelines.CoxPHFitter(penalizer=1e-5).fit(dummies, "time", "died").summary
plain[["exp(coef)", "se(coef)"]].head()

# %% [markdown] tags=["example-data"]
# Those describe the sample, as if each child had been drawn alone. lifelines can take weights and clusters, but it
# knows nothing of a survey's strata, and its robust standard errors ignore tied times, and most of ours are tied.
# `fit_cox` gives what R's survey package gives. Children outside the `subpopulation` stay in the design, but not in
# the fit.

# %%
births = survey.births.assign(used=survey.births.index.isin(complete.index))
design = {"weights": "weight", "cluster": "cluster", "strata": "stratum", "subpopulation": "used"}

# %% tags=["example-data"]
model = fit_cox(births, "time", "died", fixed, references=survey.references, **design)
model.summary[["hazard_ratio", "se"]].join(plain[["exp(coef)", "se(coef)"]]).head()

# %% [markdown] tags=["example-data"]
# A paper also gives each variable's *crude* hazard ratio, from a model with that variable alone. `hazard_ratios` fits
# those models and the adjusted one.

# %%
from analysis_lib.survival import check_hazards, hazard_ratios

references = survey.references_in(analysed.X[fixed])
ratios = hazard_ratios(FollowUp.of(analysed), fixed, references, pool_rare=True)

# %% tags=["hide-input"]
workflow.show_hazard_ratios(report, survey, ratios)
plotted = workflow.record_hazard_ratios(report, ratios).to_frame("This survey")

# %% [markdown] tags=["example-data", "if-population_rows"]
# A simulator lets us check the answer. We draw a far larger population and fit the same model to it, which gives
# nearly the values that the survey is trying to estimate. Nationally they are not quite the ratios in the settings:
# Nairobi is urban and rich, so those terms pick up its excess. An interval allows for chance, not for *residual
# confounding* by a cause left out.

# %% tags=["example-data", "if-population_rows"]
population_size = max(population_rows, 500)
population_children = open_source(
    None, "kdhs", columns=needed, rows=population_size, seed=seed + 1
).table
population_children = prepare_survey(
    population_children, offered, **survey_options
).children.dropna(subset=fixed)
bases = {name: each[0].base for name, each in ratios.comparisons.items() if each[0].is_reference}
population = fit_cox(
    population_children, "time", "died", fixed, "weight", "cluster", references=bases
).summary
fits = {"survey": ratios.adjusted.summary, "population": population}
pd.DataFrame({name: fit.hazard_ratio for name, fit in fits.items()}).dropna().head()

# %% tags=["example-data", "if-population_rows", "hide-input"]
named = workflow.label_comparisons(ratios)
true = population.reindex(named.variable + ": " + named.level).set_axis(named.index)
plotted["The simulated population"] = true.hazard_ratio
z_scores = ((named.coef - true.coef) / np.hypot(named.se, true.se)).abs().dropna()
report.say(
    f"{sum(z_scores < 1.96)} of the {len(z_scores)} ratios agree with the population's, allowing for chance in both.",
    "Over many surveys 95% would. Ratios that share a reference group tend to miss together, so one survey can fall",
    "well short of that.",
)

# %% tags=["hide-input"]
workflow.show_hazard_ratio_plot(report, plotted)

# %% tags=["hide-input", "user-data"]
manuscript.write_effect_results(report, ratios)

# %% [markdown]
# ### How much can these deaths support?
#
# A survival model learns from the deaths, however many survivors there are. A common rule of thumb asks for ten
# *events per parameter*; [Riley and others](https://doi.org/10.1002/sim.7992) give a fuller calculation. Unequal
# weights make the deaths worth less than their number: Kish's *effective sample size* is $(\sum w)^2 / \sum w^2$.

# %% tags=["example-data"]
death_weights = complete.weight[complete.died]
{"deaths": len(death_weights), "effective": death_weights.sum() ** 2 / (death_weights**2).sum()}

# %% tags=["hide-input"]
used, supported = workflow.check_death_count(report, ratios, analysed.effective_events)
report.say(
    f"The {analysed.y.sum():,} deaths have an effective sample size of {analysed.effective_events:,.0f}.",
    f"The number of parameters that they support is about {supported:,}, and the model has {used}.",
)

# %% [markdown]
# ### Is each hazard ratio the same at every age?
#
# The model assumes so; this is called *proportional hazards*. A ratio that changes with age is *effect modification*
# by age. The usual Schoenfeld test gives too many false positives on weighted data, so this one takes its variance
# from the survey's design. With several tests, one small p may be chance.

# %%
# A variable that fails gets three ratios: before 1 month, before 12 months, and after.
checked = check_hazards(ratios, edges=(1, 12))

# %% tags=["hide-input"]
workflow.show_hazard_checks(report, survey, checked)

# %% [markdown]
# A *martingale residual* is a child's death (1 or 0) less what the model expected. *Deviance residuals* rescale these
# to show up surprising children. When deaths are rare, both split into two clouds, which is no fault.

# %% tags=["hide-input"]
caption = (
    "Martingale and deviance residuals of the Cox model. For a large survey, a sample is drawn."
)
workflow.show_residuals(report, source, ratios.adjusted, "residuals", caption)

# %% [markdown]
# ### How well can a death be predicted?
#
# In *cross-validation* whole clusters are assigned to folds, so that siblings and neighbours stay together. Each fold
# in turn is the test set, and its children get a risk of dying before the `horizon` from a model fitted to the rest,
# with follow-up censored at that age. `RiskModel` imputes missing values from the training set too. It uses no
# *missing indicator* here, because a death can itself make an answer missing. The forest may use every candidate. Its
# leaves are large enough to expect about ten deaths.

# %%
from analysis_lib.model import RiskModel
from analysis_lib.survival import CoxModel, ForestModel

age = workflow.round_up_to_recorded_age(horizon)
horizon_time = workflow.convert_age_to_time(age)
X = cohort.X
y = cohort.outcomes
weights = cohort.weights
groups = cohort.fold_groups
splits = make_folds(cohort.y, groups, folds, seed)

cox = RiskModel(CoxModel(penalty="none"), gaps="fill", horizon=horizon_time)
trees = RiskModel(ForestModel(n_trees, seed=seed), gaps="fill", horizon=horizon_time)
held_out = {
    "Cox": cross_predict(cox, X[fixed], y, splits, weights, keep_going=True),
    "Forest": cross_predict(trees, X, y, splits, weights, groups, keep_going=True),
}

# %% [markdown]
# The scores are weighted, and allow for censoring:
#
# - **Concordance** is the chance that, of two children, the one who died first was given the higher risk. Only deaths
#   before the horizon count.
# - The **AUC** is the same for a child who died before the horizon against one who lived to it.
# - The **Brier score** is the mean squared error of the risks, so lower is better.
# - The **mean risk** should match the observed risk.

# %%
scorer = SurvivalScorer.of(cohort, cox.horizon)
score_names = ["concordance", "auc", "brier", "mean_risk"]


def show_scores(models, name, caption):
    scores = pd.DataFrame(
        {model: scorer.scores(risks, score_names) for model, risks in models.items()}
    ).T
    scores.columns = ["Concordance", "AUC", "Brier score", "Mean risk"]
    if any(risks.failures for risks in models.values()):
        scores["Folds fitted"] = [folds - len(risks.failures) for risks in models.values()]
    formats = {"Brier score": ".3f", "Mean risk": ".1%"}
    report.table(scores.rename_axis("Model"), name, caption, formats)


show_scores(held_out, "scores", f"Cross-validated performance at {age} months (95% CI).")

# %% tags=["hide-input"]
if age != horizon:
    report.warn(f"The file cannot count the deaths by {horizon} months, so the horizon is {age}.")
observed = scorer.observed_risk
gain = scorer.differences(held_out["Forest"], held_out["Cox"], ["concordance"])["concordance"]
report.say(
    f"The observed risk before {age} months is {observed:.1%}.",
    f"Giving every child that same risk has a Brier score of {observed.value * (1 - observed.value):.3f}.",
    f"The forest's concordance is {gain.verdict('above', 'below', 'not clearly different from')}",
    f"the Cox model's; the difference is {gain:+.3f}.",
)

# %% [markdown]
# ### What does the forest choose?
#
# This part is **exploratory**: it suggests what to fix in advance next time. A fold's forest chooses a variable if
# shuffling it clearly lowers the concordance in clusters that a tree did not use. Training sets share most of their
# children, so even a chance pattern can recur in several.

# %%
votes = pd.DataFrame(0.0, X.columns, range(folds))
for fold_index, fitted in enumerate(held_out["Forest"].models):
    if fitted is not None:
        importances = fitted.estimator_.importance()
        votes[fold_index] += importances.importance > np.maximum(
            importance_cutoff, 2 * importances.se
        )
selection_frequency = votes.mean(axis=1).sort_values(ascending=False, kind="stable")

workflow.show_selection(report, selection_frequency.rename(survey.codebook.label))

# %% tags=["hide-input"]
added = [name for name in selection_frequency.index[selection_frequency > 0.5] if name not in fixed]
workflow.show_exploratory_ratios(report, analysed, fixed, added)

# %% [markdown]
# ### Does balancing help?
#
# A fair trial balances the training set only, and leaves the test set as it is. We try the Cox model
# after under-sampling, over-sampling, both and SMOTE, and the forest after under-sampling.

# %%
from analysis_lib.preprocess import MedianModeImputer


def cross_validate_balanced(model, X, method):
    X = model.encode(X)  # Once, so that every fold knows every level.

    def fit_fold(fold_index, fold):
        rows = MedianModeImputer().fit_transform(X.take(fold.train))
        sampler = make_sampler(method, seed)
        rows, _ = sampler.fit_resample(rows, cohort.y[fold.train], weights[fold.train])
        parents = fold.train[sampler.sample_indices_]  # A synthetic row keeps its parent's time.
        return {method: clone(model).fit(rows, y[parents], sampler.sample_weight_, groups[parents])}

    return cross_fit(fit_fold, X, splits)[method]


trials = [("Cox", cox, X[fixed], method) for method in ["under", "over", "both", "smote"]]
balanced = {}
for model_name, estimator, predictors, method in [*trials, ("Forest", trees, X, "under")]:
    try:
        balanced[f"{model_name}: {SAMPLERS[method]}"] = cross_validate_balanced(
            estimator, predictors, method
        )
    except InputError as error:
        report.say(
            f"{model_name} could not be fitted in any fold after {SAMPLERS[method]}. {error}"
        )
show_scores(
    balanced, "scores_balanced", "Cross-validated performance after balancing the training sets."
)

# %% tags=["hide-input"]
changes = [
    scorer.differences(risks, held_out[name.split(":")[0]], ["concordance"])["concordance"]
    for name, risks in balanced.items()
]
better = sum(each.low > 0 for each in changes)
worse = sum(each.high < 0 for each in changes)
mean_risks = [scorer.scores(risks, ["mean_risk"])["mean_risk"].value for risks in balanced.values()]
report.say(
    f"Of these {len(changes)} models, {better or 'none'} discriminated clearly better than without",
    f"balancing, and {worse or 'none'} clearly worse. Their mean risks run from",
    f"{min(mean_risks):.0%} to {max(mean_risks):.0%}, against the {observed.value:.1%} observed.",
)

# %% [markdown]
# *Calibration* asks whether the risks can be taken at their word. Sort the children into fifths by their
# cross-validated risk, and set each fifth's mean risk against its observed risk.


# %%
def compute_calibration(models):
    observed = {
        name: scorer.compute_grouped_calibration(risks).map(lambda each: each.value)
        for name, risks in models.items()
    }
    return pd.concat(observed, names=["Model", "Predicted risk"]).reset_index(name="Observed risk")


compute_calibration({"Cox": held_out["Cox"]})

# %% tags=["hide-input"]
panels = {
    "Without balancing": compute_calibration(held_out),
    "After balancing": compute_calibration(balanced),
}
workflow.show_calibration(report, panels)

# %% [markdown]
# ## Limits
#
# - A hazard ratio is an association. Each is adjusted for the others, some of which are its *mediators*: education
#   acts partly through wealth and birth spacing. To read every row as a total effect is the *Table 2 fallacy*.
# - Wealth, residence and amenities are recorded at the interview, and may have changed since the birth.
# - Only living mothers are interviewed, and they may omit or misdate births and deaths.
# - A modest concordance is no failure of method. What is known at birth says much about groups, and little about
#   which child will die.
# - Intervals that rest on few deaths are approximate. With under ten on either side of a comparison, they use the
#   larger of the design-based standard error and the model's own.
# - The forests are grown without weights, which enter when their scores become risks. Cross-validated Cox models keep
#   one hazard ratio for all ages.

# %% [markdown] tags=["example-data"]
# The simulator's hazards follow a Cox model, which favours that model over a forest. And since we have neither the
# paper's records nor its code, we show what its steps do, not what its authors ran.

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Three death rates.** Compare the plain proportion of `children` who died, the same proportion with their
# weights, and the DHS under-five rate in `overall`. Why do such proportions tend to be too low?

# %% tags=["solution"]
report.say(
    f"Per 1,000: the plain proportion is {1000 * children.died.mean():.0f},",
    f"the weighted one {1000 * np.average(children.died, weights=children.weight):.0f},",
    f"and the DHS rate {overall.per_1000['Under-five']:.0f}.",
)

# %% [markdown] tags=["solution"]
# A proportion ignores censoring: it counts a living baby as if it had survived to five, although much of its risk may
# lie ahead. Weights do not mend that. The DHS method follows each child only for as long as it was seen.

# %% [markdown] tags=["exercise"]
# **2. The design effect.** Call `fit_cox` on `births` with the `design`, and again on the `complete` children without
# weights, clusters or strata. For each coefficient, divide the first variance by the second.

# %% tags=["solution"]
naive = fit_cox(complete, "time", "died", fixed, references=survey.references)
design_based = fit_cox(births, "time", "died", fixed, references=survey.references, **design)
design_effects = (design_based.summary.se / naive.summary.se) ** 2
report.say(f"The ratios run from {design_effects.min():.2f} to {design_effects.max():.2f}.")

# %% [markdown] tags=["solution"]
# That ratio estimates the *design effect*. Unequal weights and clustering each tend to make a survey worth less than
# a simple random sample of its size, so an analysis that ignores them usually claims more precision than it has.

# %% [markdown] tags=["exercise"]
# **3. The cause left out.** Call `fit_cox` on `births` with the same `design`, adding `"region"` to the names in
# `fixed`. What happens to the hazard ratio of urban residence, which is 1 in the simulator's settings?

# %% tags=["solution"]
wider = [*fixed, "region"] if "region" in births else fixed
for names in (fixed, wider):
    fit = fit_cox(births, "time", "died", names, references=survey.references, **design)
    for urban in fit.summary.query("level == 'urban'").itertuples():
        with_what = "With" if "region" in names else "Without"
        report.say(
            f"{with_what} region: {urban.hazard_ratio:.2f} ({urban.low:.2f} to {urban.high:.2f})."
        )

# %% [markdown] tags=["solution"]
# In the national survey, region is a *confounder*: it is tied to both residence and death. With it in the model,
# urban and rural children are compared within regions, and Nairobi's excess is no longer put down to living in a
# town.

# %% [markdown] tags=["exercise"]
# **4. Cross-validation does not cure a leak.** The mother's number of dead children is `v206` plus `v207`, in
# `survey.recode.loc[children.index]`. Add it to `X[fixed]` as an array, call `cross_predict` as above, and pass the
# result to `scorer.scores`. Why does holding out clusters not protect you?

# %% tags=["solution"]
answers = survey.recode.loc[children.index]
with_leak = X[fixed].assign(dead_children=(answers.v206 + answers.v207).to_numpy())
leaked_risks = cross_predict(cox, with_leak, y, splits, weights, keep_going=True)
leaked = scorer.scores(leaked_risks)["concordance"]
before = scorer.scores(held_out["Cox"])["concordance"]
report.say(f"The cross-validated concordance goes from {before.value:.2f} to {leaked.value:.2f}.")

# %% [markdown] tags=["solution"]
# The test children's own deaths are in their own counts. Cross-validation detects overfitting; only knowing how the
# data came to be guards against target leakage.

# %% [markdown]
# ## Record

# %% tags=["hide-input"]
scores = scorer.scores(held_out["Cox"])

# %% tags=["user-data", "hide-input"]
manuscript.write_data_methods(report, source, survey, options, fixed, years_before_survey)
forest_scores = scorer.scores(held_out["Forest"], ["concordance"])
manuscript.write_manuscript(
    report, described, ratios, scores, forest_scores, horizon=age, folds=folds, n_trees=n_trees,
    importance_cutoff=importance_cutoff,
)  # fmt: skip

# %% tags=["answer"]
report.answer(
    cohort.doubt(scores["concordance"]),
    workflow.describe_rate(source, survey, "Under-five", overall.estimate["Under-five"]),
    workflow.describe_strongest_effect(ratios, "hazard ratio")
    if used <= supported
    else "There are too few deaths for this model's hazard ratios to be reliable.",
    f"The Cox model's cross-validated concordance index was {scores['concordance']:.2f}.",
)

# %% tags=["answer", "replication"]
report.answer(
    f"The published recipe starts from {len(sample):,} of these children, and gets a concordance of {leaky.value:.2f}",
    f"on the {len(under.rows):,} that under-sampling keeps.",
    f"Without its leaks, and on children it has not seen, it gets {test_rows:.2f}.",
)

# %% tags=["hide-input"]
report.results(under5_per_1000=overall.estimate["Under-five"], under5_se=overall.se["Under-five"])
report.results(concordance=scores["concordance"], auc=scores["auc"], brier=scores["brier"])
report.results(parameters_supported=supported, region=survey.region, horizon=age)
report.estimate(
    "concordance", scores["concordance"], "Cross-validated concordance of the Cox model"
)
report.estimate("auc", scores["auc"], "Cross-validated AUC of the Cox model")
report.estimate("brier", scores["brier"], "Cross-validated Brier score of the Cox model")
forest_concordance = scorer.scores(held_out["Forest"])["concordance"]
report.estimate(
    "concordance: Forest", forest_concordance, "Cross-validated concordance of the forest"
)
report.close()
