# %% [markdown] tags=["example-data"]
# # Hepatitis: how good is a decision tree?
#
# Which patients with hepatitis will die, and which findings tell us so? The article
# [*Analyzing Hepatitis Survival With a Decision Tree*](https://tommykhoo.com/machine-learning/hep_tree/) grows a
# tree on 155 patients and finds that it classifies 141 of them correctly. Its author is careful to call this a
# measure of fit, not of prediction, but then uses the tree to settle which findings matter. We rebuild that tree, and
# ask how much of it would hold for the next patient. The rest is *overfitting*: what a model learns from the
# accidents of one sample.

# %% [markdown] tags=["user-data"]
# # A decision tree for your data
#
# A decision tree sorts participants into groups by asking one yes/no question after another. This report grows such a
# tree, estimates its performance by cross-validation, and shows which parts of it are stable. For a risk model to use
# or publish, run the [`predict` report](../guide/predict.md).

# %% [markdown] tags=["example-data"]
# **Aims.** By the end you can work out a split by hand, read a tree, recognise overfitting and measure it by
# cross-validation, and judge whether a list of "important variables" would recur in another sample.
#
# **Prerequisites.** Proportions, and the idea of a confidence interval. Other terms are explained as they come.
# This is the gentlest of the studies, and a good place to start.

# %% [markdown]
# ## Parameters
#
# Each can be changed with `-p NAME VALUE`. The manual explains [running a study](../guide/running.md).

# %% tags=["hide-input"]
from analysis_lib.parameter_types import (
    Columns,
    Count,
    Folds,
    InputFile,
    Literal,
    Seed,
    Values,
    Variables,
)
from analysis_lib.report import figures
from analysis_lib.workflows.hepatitis import figures as tree_figures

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

# The maximum depth of the tree: the most questions that it may ask of one participant.
depth: Count = 4
# The measure of impurity that a split reduces.
criterion: Literal["gini", "entropy"] = "gini"
# The imputation method; a missing category gets the mode. With "none" the trees route missing values themselves.
imputation: Literal["median", "mean", "none"] = "median"
# The number of cross-validation folds.
folds: Folds = 5
# The number of repetitions of the validation; each has new cross-validation folds.
repeats: Count = 10  # quick: 2
# The number of bootstrap samples; the tree is refitted on each.
bootstraps: Count = 500  # quick: 40
# The number of trees in each ensemble.
n_trees: Count = 100  # quick: 30
# The random seed; the same seed gives the same results.
seed: Seed = 0

# %% [markdown]
# ## The data

# %% [markdown] tags=["example-data"]
# These are real patients, whose records Gail Gong donated to the UCI Machine Learning Repository (CC BY 4.0).
# Each has an age, a sex, two treatments, a list of signs and five blood tests. The file says who died, but not
# how long anyone was followed, nor in what units the tests were measured.

# %%
import numpy as np
import pandas as pd

from analysis_lib.data import choices_in, define_cohort, open_source

source = open_source(data, "hepatitis", sheet=sheet, encoding=encoding, column_names=column_names)
cohort = define_cohort(source, least_events=max(10, folds), **choices_in(globals()))
X, y = cohort.X, cohort.y
X.iloc[:3, -6:]

# %% tags=["hide-input"]
from analysis_lib.report import Report, show_table_one

report = Report(source, seed=seed)
label = cohort.codebook.label
report.cohort(cohort)

# %% tags=["user-data", "hide-input"]
from analysis_lib.workflows.hepatitis import manuscript

manuscript.set_outline(report, cohort)

# %% tags=["hide-input"]
from analysis_lib.report import get_outcome_groups

max_described = 100
is_truncated = X.shape[1] > max_described
show_table_one(
    report,
    X.iloc[:, :max_described],
    get_outcome_groups(cohort),
    cohort.weights,
    f"Characteristics of the {cohort.unit_name}, by outcome.",
    name="by_outcome",
    overall=False,
    notes=[f"Only the first {max_described} predictors are shown." if is_truncated else ""],
)

# %% [markdown] tags=["example-data"]
# `X` holds the predictors, and `y` is 1 for a death. Albumin is a protein that the liver makes, so it falls as the
# liver fails. It will be our running example.

# %% tags=["example-data"]
import seaborn as sns

from analysis_lib.report import style

patients = cohort.table.assign(outcome=np.where(y, cohort.event_name, cohort.other_name))
colours = {cohort.event_name: style.EVENT, cohort.other_name: style.OTHER}
axes = sns.histplot(patients, x="albumin", hue="outcome", palette=colours, multiple="stack")
axes.set(xlabel="Albumin", ylabel="Patients")

# %% [markdown]
# ### Missing values
#
# A *complete-case analysis* drops everyone who has a missing value. That wastes data, and those who remain may not be
# typical. The usual alternative is *imputation*: replacing each missing value with a plausible one. The [lesson on
# missing data](lesson-missing-data.ipynb) says when each is safe.

# %% tags=["example-data"]
X.isna().mean().nlargest(4).rename("proportion missing")

# %% tags=["hide-input"]
complete = X.notna().all(axis=1)
report.say(
    f"{X.isna().to_numpy().mean():.1%} of the values are missing, and the complete cases number {complete.sum():,}."
)
if not complete.all():
    alt = "A strip for each incomplete variable, dark where it is missing. Its label gives the percentage missing."
    report.figure(
        figures.plot_missing_pattern(X),
        "missing",
        "Missing values in the least complete variables.",
        alt,
    )

# %% [markdown] tags=["example-data"]
# ### Codes that look reversed
#
# The codebook says that 1 means "no" and 2 means "yes". Ascites, fluid in the abdomen, is a sign of a failing
# liver, so the patients coded 2 ought to die more often.

# %% tags=["example-data"]
pd.crosstab(patients.ascites, patients.outcome)

# %% [markdown] tags=["example-data"]
# The codes seem to be the wrong way round. A tree does not care, but a reader would draw the opposite conclusion,
# so we show these variables by their codes. For a sign, read "code 1" as "probably present".
#
# ## How a tree chooses a split
#
# A group is *pure* if everyone in it has the same outcome. If a proportion $p$ of a group died, its **Gini impurity**
# is
#
# $$G = 2p(1 - p).$$
#
# This is the chance that two patients drawn from the group at random, with replacement, had different outcomes: 0
# for a pure group and one half for an even mix. A split makes two groups, of $n_L$ and $n_R$ patients, and is
# judged by their average impurity:
#
# $$G_{\text{split}} = \frac{n_L G_L + n_R G_R}{n_L + n_R}.$$
#
# The method called CART (classification and regression trees) tries every *cut point* in every variable, keeps the
# split with the lowest impurity, and starts again within each of the two groups. Here is the search in one variable,
# among the patients who have a value for it.


# %% tags=["example-data"]
def compute_gini(outcomes):
    return 2 * outcomes.mean() * (1 - outcomes.mean())


def compute_split_gini(outcomes, goes_left):
    left, right = outcomes[goes_left], outcomes[~goes_left]
    return (len(left) * compute_gini(left) + len(right) * compute_gini(right)) / len(outcomes)


measured = patients.albumin.notna()
albumin = patients.albumin[measured]
died = y[measured]
compute_gini(died)

# %% tags=["example-data"]
values = np.unique(albumin)
thresholds = (values[:-1] + values[1:]) / 2
impurity = pd.Series(
    {threshold: compute_split_gini(died, albumin <= threshold) for threshold in thresholds}
)
axes = sns.lineplot(impurity, marker="o", color="black")
axes.set(xlabel="Cut point in albumin", ylabel="Gini impurity after the split")

# %% tags=["example-data", "hide-input"]
low, high = died[albumin <= impurity.idxmin()], died[albumin > impurity.idxmin()]
report.say(
    f"Before the split, {died.sum()} of {len(died)} died, an impurity of {compute_gini(died):.3f}.",
    f"The best cut point is {impurity.idxmin():.2f}. Below it {low.sum()} of {len(low)} died (impurity"
    f" {compute_gini(low):.3f}),",
    f"and above it {high.sum()} of {len(high)} ({compute_gini(high):.3f}). The split's impurity is therefore",
    f"({len(low)} × {compute_gini(low):.3f} + {len(high)} × {compute_gini(high):.3f}) /"
    f" {len(died)} = {impurity.min():.3f}.",
)

# %% [markdown] tags=["example-data"]
# scikit-learn's trees do this search for us. They need numbers, so we write each category as its code, 1 or 2.

# %%
codes = X.copy()
categories = X.select_dtypes("category").columns
for name in categories:
    codes[name] = X[name].cat.codes.replace(-1, np.nan) + 1
codes.iloc[:3, :6]

# %% [markdown] tags=["replication"]
# ## As published
#
# The article describes three steps: impute each missing value with the variable's median or mode, grow a tree of
# depth 4, and count how many of the same patients it classifies correctly. That proportion is its *training
# accuracy*. We follow the description, and beside it try a cruder imputation: set every missing value to 1.

# %% tags=["replication"]
from sklearn.tree import DecisionTreeClassifier

medians_and_modes = codes.median().to_dict() | {name: codes[name].mode()[0] for name in categories}
recipes = {
    "Median and mode": codes.fillna(medians_and_modes),
    "Missing set to 1": codes.fillna(1),
}

published = DecisionTreeClassifier(max_depth=4, random_state=seed)
training_accuracy = {
    name: published.fit(table, y).score(table, y) for name, table in recipes.items()
}
pd.Series(training_accuracy, name="Training accuracy")

# %% tags=["replication", "hide-input"]
from sklearn.metrics import confusion_matrix

from analysis_lib.classify.cart import make_tree, tree_nodes
from analysis_lib.data import MIN_REPORTED_COUNT

row_labels = [
    "First split",
    "Size of each branch",
    "Impurity at the root",
    "False negatives",
    "False positives",
]
article = ["Albumin ≤ 3.85", "72 and 83", "0.328", 11, 3, "141 of 155"]
comparison = {"The article": article}
outlines = {}
root_thresholds = {}
for name, table in recipes.items():
    fitted_tree = make_tree(4, seed=seed).fit(table, y)
    nodes = outlines[name] = tree_nodes(fitted_tree, cohort.codebook, round_like=table)
    child_sizes = nodes.rows[nodes.depth == 1]
    root_cells = ["–", "–"]
    root_thresholds[name] = np.nan
    if child_sizes.min() >= MIN_REPORTED_COUNT:
        root_cells = [nodes.condition[1], " and ".join(map(str, child_sizes))]
        root_thresholds[name] = nodes.threshold[0]
    (true_negatives, false_positives), (false_negatives, true_positives) = confusion_matrix(
        y, fitted_tree.predict(table)
    )
    comparison[name] = [
        *root_cells,
        f"{nodes.impurity[0]:.3f}",
        false_negatives,
        false_positives,
        f"{true_negatives + true_positives} of {len(y)}",
    ]
comparison = pd.DataFrame(comparison, [*row_labels, "Correctly classified"])
report.table(
    comparison if source.own else comparison.drop(columns="The article"),
    "as_published",
    "Apparent performance of the published recipe.",
)

# %% tags=["replication", "example-data", "hide-input"]
matching_recipes = [name.lower() for name in recipes if list(comparison[name]) == article]
report.say(
    f"The recipe that gives the article's figures exactly is: {' and '.join(matching_recipes) or 'neither'}."
)

# %% [markdown] tags=["replication", "example-data"]
# We cannot know what the author ran. But 1 is far below any real albumin, so a missing value set to 1 lands among the
# sickest patients, and the tree can learn from not having been measured.
#
# Here is the tree with every missing value set to 1, which we shall call the published tree. Start at the top and, at
# each indent, follow the line that is true of a patient. A bold line is a leaf, where the questions stop. A patient's
# *predicted class* is death if more than half of those in the leaf died.

# %% tags=["replication", "example-data", "hide-input"]
report.figure(
    tree_figures.plot_tree_outline(
        outlines["Missing set to 1"], cohort.event_name, style.PUBLISHED
    ),
    "published_tree",
    "The published tree. Categories appear as their codes, and the dashed line is one half.",
    "The tree as an indented list of conditions, each with its sample size and a bar for its observed risk.",
)

# %% [markdown] tags=["replication", "example-data"]
# A *confusion matrix* sets the predicted class against the observed one. A *false negative* is a death that the tree
# missed, and a *false positive* a survivor who was predicted to die.

# %% tags=["replication", "example-data"]
X_ones = recipes["Missing set to 1"]
predicted = published.fit(X_ones, y).predict(X_ones)
pd.crosstab(patients.outcome, np.where(predicted, "died", "lived"), colnames=["predicted"])

# %% [markdown] tags=["replication", "example-data"]
# The article then ranks the variables by *impurity importance*: the fraction of the total decrease in impurity that
# is due to each.

# %% tags=["replication", "example-data"]
importances = pd.Series(published.feature_importances_, X.columns).sort_values(ascending=False)
axes = sns.barplot(importances[importances > 0], orient="y", color=style.PUBLISHED)
axes.set(xlabel="Impurity importance", ylabel="")

# %% [markdown] tags=["replication"]
# ## What goes wrong: overfitting
#
# A tree picks each split because it suits the patients at hand, so it learns their accidents along with what holds in
# general. This is **overfitting**, and it makes the *apparent performance*, the score on the training data, too good.
# To see it in its pure form, shuffle the outcomes. Nothing is then left to learn, and on new patients no model can
# expect to beat predicting the *majority class*, the commoner outcome, for everyone.

# %% tags=["replication"]
rng = np.random.default_rng(seed)
X_imputed = recipes["Missing set to 1"].to_numpy()
shuffles = [rng.permutation(y) for _ in range(5 * repeats)]
shuffled_accuracy = np.mean(
    [published.fit(X_imputed, noise).score(X_imputed, noise) for noise in shuffles]
)
majority_accuracy = max(y.mean(), 1 - y.mean())
{"shuffled": shuffled_accuracy, "majority class": majority_accuracy}

# %% tags=["replication", "hide-input"]
report.say(
    f"On shuffled outcomes the recipe has a mean training accuracy of {shuffled_accuracy:.1%}.",
    f"Predicting the majority class gets {majority_accuracy:.1%}.",
)

# %% [markdown] tags=["replication"]
# To detect overfitting, score the tree on a *test set*: patients who were held out from its fitting. In
# *cross-validation* the sample is split into a few folds, and each in turn is the test set for a tree grown on the
# others. Training accuracy less cross-validated accuracy estimates the *optimism*. A deeper tree has less bias, since
# it can follow a real pattern more closely, but more variance, since it also follows noise. This is the
# *bias–variance trade-off*, and the optimism tends to grow with depth.

# %% [markdown] tags=["replication", "example-data"]
# `make_folds` assigns folds as scikit-learn's `RepeatedStratifiedKFold` does, and can also keep families whole.

# %% tags=["replication"]
from sklearn.model_selection import cross_val_score

from analysis_lib.evaluate import make_folds

repeated_folds = make_folds(y, cohort.fold_groups, folds, seed, repeats)
by_depth = pd.DataFrame(columns=["Training", "Cross-validated"], dtype=float)
for max_depth in (1, 2, 3, 4, 6, 8):
    candidate = DecisionTreeClassifier(max_depth=max_depth, random_state=seed)
    test_accuracy = cross_val_score(candidate, X_imputed, y, cv=repeated_folds).mean()
    by_depth.loc[max_depth] = candidate.fit(X_imputed, y).score(X_imputed, y), test_accuracy
by_depth.rename_axis("Depth").T

# %% tags=["replication", "hide-input"]
report.figure(
    tree_figures.plot_accuracy_by_depth(by_depth, majority_accuracy),
    "depth",
    "Accuracy by depth, with missing values set to 1. The published tree is the one at depth 4.",
    "Accuracy against depth: one line for the training data, and one from cross-validation.",
)

# %% [markdown] tags=["example-data"]
# ## Corrected
#
# The medians that replace missing values are estimated from data too, so they must be estimated without the test
# fold. A *pipeline* sees to that. We also ask for five patients in every leaf, which limits overfitting.

# %% tags=["example-data"]
from sklearn.impute import SimpleImputer
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

pipeline = make_pipeline(
    SimpleImputer(strategy="median"),
    DecisionTreeClassifier(max_depth=depth, min_samples_leaf=5, random_state=seed),
)
cv = StratifiedKFold(folds, shuffle=True, random_state=seed)
cross_val_score(pipeline, codes, y, cv=cv).round(2)

# %% [markdown] tags=["example-data"]
# Those are the accuracies of the folds. Their mean is a fair estimate, but their spread gives no valid confidence
# interval, because the training sets overlap. And codes would put a false order on a category of three levels. So
# from here on we use this book's `make_tree`, which is the same pipeline with categories kept as categories, and its
# `Scorer`.

# %% [markdown] tags=["user-data"]
# ## The analysis

# %% [markdown]
# ### The tree
#
# This tree is grown on the whole sample, with at least five participants in each leaf. Start at the top and, at each
# indent, follow the line that is true of a participant. A bold line is a leaf. Its bar is the risk in the training
# data, so a small leaf looks surer than it is.

# %%
from analysis_lib.classify.cart import make_tree, tree_nodes
from analysis_lib.evaluate import fit_weighted

tree = make_tree(depth, criterion, imputation, seed, least_rows=5)
nodes = tree_nodes(fit_weighted(tree, X, y, cohort.weights), cohort.codebook, round_like=X)
nodes[["condition", "rows", "risk"]].head(3)

# %% tags=["hide-input"]
truncation_note = (
    ", without its lower levels" if nodes.depth.max() > tree_figures.MAX_PLOTTED_DEPTH else ""
)
report.figure(
    tree_figures.plot_tree_outline(nodes, cohort.event_name),
    "tree",
    f"The tree of depth {depth}{truncation_note}. Cut points are rounded, and the dashed line marks a risk of 50%.",
    "The tree as an indented list of conditions, each with its sample size and a bar for its observed risk.",
)

# %% [markdown]
# ### How well does it predict?
#
# This is *internal validation*. Under *cross-validation*, every participant gets a prediction from a tree that never
# saw them. We repeat that with new folds, and average. A score means little alone, so four comparison models take the
# same test:
#
# - the *null model*, which gives everyone the overall risk, and so predicts the majority class;
# - a pruned tree, which chooses its own size from its training set;
# - a *random forest*, the average of many trees, each grown on a bootstrap sample;
# - *logistic regression*, lightly penalised so that a rare category cannot get an infinite odds ratio.

# %%
from analysis_lib.classify.cart import PrunedTree, add_preprocessing
from analysis_lib.evaluate import HeldOut, Scorer, cross_predict, make_folds
from analysis_lib.workflows.hepatitis.models import RandomForest, make_logistic

models = {
    "Tree": tree,
    "Pruned tree": add_preprocessing(PrunedTree(criterion, seed=seed), imputation),
    "Random forest": add_preprocessing(RandomForest(n_trees, seed), imputation),
    "Logistic regression": make_logistic(imputation),
}
splits = make_folds(y, cohort.fold_groups, folds, seed, repeats)
held_out = {
    name: cross_predict(model, X, y, splits, cohort.weights, cohort.fold_groups)
    for name, model in models.items()
}
held_out["Null model"] = HeldOut.of(np.full(len(y), np.average(y, weights=cohort.weights)))

scorer = Scorer.of(cohort, seed)
scores = scorer.table(held_out, ["accuracy", "recall", "specificity", "auc", "brier"])

# %% tags=["hide-input"]
caption = "Cross-validated performance, with 95% confidence intervals. A risk above 50% is classed as an event."
report.table(scores, "scores", caption)

# %% [markdown]
# *Accuracy* is the proportion classified correctly. *Sensitivity*, or recall, is that proportion among those with the
# event, and *specificity* among those without. The *AUC* measures *discrimination*: it is the probability that
# someone with the event is given a higher risk than someone without, so 0.5 is a coin toss and 1 is perfect. The
# *Brier score* is the mean squared error of the risks, so lower is better. To compare two models, look at their
# paired difference, not at whether the intervals overlap.

# %%
gain = scorer.differences(held_out["Tree"], held_out["Null model"], ["accuracy"])["accuracy"]
gain

# %% tags=["hide-input"]
baseline_verdict = gain.verdict("better than", "worse than", "not clearly different from")
sentences = [
    f"The tree's accuracy is {baseline_verdict} the null model's; the difference is {gain:+.3f}."
]
for name in list(models)[1:]:
    auc_difference = scorer.differences(held_out[name], held_out["Tree"], ["auc"])["auc"]
    verdict = auc_difference.verdict("higher than", "lower than", "not clearly different from")
    sentences.append(
        f"{name}: the AUC is {verdict} the tree's; the difference is {auc_difference:+.3f}."
    )
report.points(sentences)

# %%
confusion = {
    name: scorer.confusion(held_out[name])
    for name in ("Tree", "Random forest", "Logistic regression")
}

# %% tags=["hide-input"]
alt = "Three tables of two by two, with correct predictions on the diagonal."
caption = "Cross-validated confusion matrices, averaged over the repeats."
if cohort.weights is not None:
    caption += " The counts are weighted."
report.figure(
    figures.plot_confusion_matrices(confusion, cohort.event_name, cohort.other_name),
    "confusion",
    caption,
    alt,
)

# %% [markdown]
# ### How large should the tree be?
#
# A tree that is too large overfits, and one that is too small *underfits*: it misses real patterns. *Cost-complexity
# pruning* grows a deep tree and then charges a penalty $\alpha$ for every leaf, keeping the subtree with the lowest
#
# $$\text{impurity} + \alpha \times \text{leaves}.$$
#
# The penalty is a *hyperparameter*, a setting that the fit cannot choose for itself. Cross-validation tunes it.

# %% [markdown] tags=["example-data"]
# scikit-learn calls the penalty `ccp_alpha`, and `GridSearchCV` tries each one that we offer.

# %% tags=["example-data"]
from sklearn.model_selection import GridSearchCV

imputed = SimpleImputer(strategy="median").set_output(transform="pandas").fit_transform(codes)
unpruned = DecisionTreeClassifier(min_samples_leaf=5, random_state=seed)
param_grid = {"ccp_alpha": [0, 0.005, 0.01, 0.02, 0.05]}
search = GridSearchCV(unpruned, param_grid, scoring="neg_brier_score", cv=cv).fit(imputed, y)
search.best_params_ | {"leaves": search.best_estimator_.get_n_leaves()}

# %% [markdown]
# Tuning can overfit too, so the pruned tree scored above was tuned afresh inside each training set. This is *nested
# cross-validation*. The figure shows the tuning on the whole sample.

# %% [markdown] tags=["example-data"]
# It starts from a deeper tree than our search did, and makes its own folds. With so few deaths, that can be enough to
# change the answer.

# %%
pruned = fit_weighted(models["Pruned tree"], X, y, cohort.weights, cohort.fold_groups)["model"]
pruned.n_leaves_

# %% tags=["hide-input"]
alt = "Cross-validated Brier score against the number of leaves. A ring marks the lowest point."
report.figure(
    tree_figures.plot_pruning_path(pruned.path_),
    "pruning",
    "Cross-validated error of trees pruned to each size. A ring marks the lowest.",
    alt,
)
report.say(
    f"Number of leaves that pruning keeps: {pruned.n_leaves_}. The tree above has {nodes.splits_on.isna().sum()}."
)

# %% [markdown]
# ### Would another sample give the same tree?
#
# A *bootstrap sample* draws as many participants as we have, with replacement, and stands in for a repeat of the
# study. We grow the tree on each of many such samples, and count what comes back.

# %% tags=["example-data"]
from sklearn.utils import resample

bootstrap_tree = DecisionTreeClassifier(max_depth=depth, min_samples_leaf=5, random_state=seed)
root_variables = []
for replicate_index in range(100):
    X_boot, y_boot = resample(imputed, y, random_state=seed + replicate_index)
    root = bootstrap_tree.fit(X_boot, y_boot).tree_.feature[0]
    root_variables.append(imputed.columns[root])
pd.Series(root_variables).value_counts().rename("times first").head()

# %% [markdown] tags=["example-data"]
# In that loop one patient, drawn five times, can fill a leaf alone. `bootstrap_trees` prevents that, draws families
# whole, and counts every variable that a tree uses.

# %%
from analysis_lib.workflows.hepatitis.stability import bootstrap_trees

stability = bootstrap_trees(tree, cohort, bootstraps, seed)
stability.variables.head(3)

# %% tags=["hide-input"]
from analysis_lib.report import style

selection_frequency = stability.variables.rename(label).rename(
    columns={"anywhere": "Anywhere in the tree", "root": "First split"}
)
chart = figures.plot_intervals(
    selection_frequency.head(20),
    "Percentage of bootstrap trees",
    percent=True,
    colours=style.PALETTE[:2],
)
most_used = selection_frequency.index[0]
alt = (
    f"For each variable, how often it is used at all and how often first. {most_used} is used most."
)
report.figure(
    chart,
    "recurrence",
    f"Frequency of the most used variables in {bootstraps} bootstrap trees.",
    alt,
)

# %% tags=["hide-input"]
roots = stability.root_splits
top_root_splits = roots.head(8).rename_axis("First split").to_frame("Frequency")
report.table(
    top_root_splits, "root_splits", f"The most frequent of {len(roots)} first splits.", ".0%"
)

# %% [markdown]
# ### Which variables help on new data?
#
# *Permutation importance* shuffles one variable in the test set, which breaks its link with the outcome,
# and measures how much AUC is lost. Two correlated variables can cover for each other, so a small
# loss does not show that a variable is unrelated to the outcome.

# %% tags=["example-data"]
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

train, test = next(cv.split(imputed, y))
forest = RandomForestClassifier(n_trees, random_state=seed).fit(imputed.iloc[train], y[train])
X_test = imputed.iloc[test]
top_variable = stability.variables.index[0]
X_permuted = X_test.copy()
X_permuted[top_variable] = np.random.default_rng(seed).permutation(X_test[top_variable])
{
    "as they are": roc_auc_score(y[test], forest.predict_proba(X_test)[:, 1]),
    f"{top_variable} shuffled": roc_auc_score(y[test], forest.predict_proba(X_permuted)[:, 1]),
}

# %% [markdown] tags=["example-data"]
# One fold holds few deaths, so that difference owes much to luck.

# %% [markdown]
# We shuffle every variable in every fold of up to three repeats, and give each loss a confidence interval.


# %%
from analysis_lib.evaluate import permutation_importance


def compute_auc_decrease(model):
    shuffled = permutation_importance(model.models[: 3 * folds], X, splits[: 3 * folds], seed)
    baseline = HeldOut(model.risk[:3], model.called[:3], model.probes, model.fold[:3])
    return {name: scorer.differences(baseline, shuffled[name], ["auc"])["auc"] for name in X}


# %% tags=["hide-input"]
if X.shape[1] > max(len(X), max_described):
    report.say(
        "This is not measured here. With more variables than participants, some would seem to help by luck alone."
    )
else:
    importance = pd.DataFrame(
        {name: compute_auc_decrease(held_out[name]) for name in ("Tree", "Random forest")}
    )
    importance = importance.rename(label).sort_values(
        "Random forest", key=lambda losses: losses.map(lambda loss: -loss.value), kind="stable"
    )
    report.figure(
        figures.plot_intervals(
            importance.head(12),
            "Decrease in AUC when permuted",
            reference=0,
            colours=style.PALETTE[2:4],
        ),
        "importance",
        "Permutation importance of the leading variables, with 95% confidence intervals.",
        f"Loss of AUC for each variable, in the tree and the forest. The forest loses most with {importance.index[0]}.",
    )
    important = [name for name, loss in importance["Random forest"].items() if loss.low > 0]
    report.say(
        f"Variables whose interval in the forest lies above zero: {', '.join(important) or 'none'}."
    )

# %% [markdown] tags=["example-data"]
# ### Why the experts disagree
#
# These patients have been analysed many times, with a different answer each time. The earlier rows of the table
# are second-hand: they come from the data set's own notes and from summaries of Breiman (2001), all listed in the
# [bibliography](../bibliography.md). Their errors were estimated in different ways, so compare them loosely.

# %% tags=["example-data", "hide-input"]
error = {name: f"{1 - accuracy.value:.1%}" for name, accuracy in scores["Accuracy"].items()}
answers = {
    "Gregory": ["Malaise, Ascites, Bilirubin, Histology", "–"],
    "Diaconis and Efron (1983)": [
        "None of Gregory's was chosen in over 60% of 500 bootstraps",
        "about 20%",
    ],
    "Cestnik and others (1987)": ["(we could not find its list)", "17%"],
    "Breiman (2001), logistic": ["Anorexia, Spider naevi", "17.4%"],
    "Breiman (2001), forest": ["Ascites, Albumin", "12.3%"],
    "Our tree: most often used": [", ".join(selection_frequency.index[:4]), error["Tree"]],
    "Our forest: largest losses": [", ".join(importance.index[:4]), error["Random forest"]],
}
answers = pd.DataFrame(answers, ["Variables", "Error"]).T.rename_axis("Analysis")
report.table(answers, "earlier_answers", "Seven answers from the same patients.")
report.say(
    f"The evidence is {y.sum()} events, or {y.sum() / X.shape[1]:.1f} for each candidate variable.",
    f"Number of variables that came first in a bootstrap tree: {(selection_frequency['First split'] > 0).sum()}.",
)

# %% [markdown] tags=["example-data"]
# The variables also resemble each other. Here is the size of the rank correlation between the eight that our trees
# used most.

# %% tags=["example-data"]
correlations = codes[stability.variables.index[:8]].corr(method="spearman").abs()
sns.heatmap(correlations, annot=True, fmt=".1f", cmap="Greys", vmin=0, vmax=1, cbar=False)

# %% [markdown] tags=["example-data"]
# Many of these findings are signs of the same failing liver, so they are correlated: this is *collinearity*. Once a
# method has picked one, its companions add little, and a handful of patients decides which is picked. The analysts
# need not have made any mistake: the data cannot choose between their lists. **Report how often a variable recurs,
# not merely that it was chosen.**

# %% [markdown]
# ## Limits
#
# - Cross-validation speaks for this population. Another place or year needs *external validation*.
# - A variable that helps to predict need not be a cause, and a cut point is not a threshold for action.
# - When events are rare, few risks pass one half, and accuracy mostly measures how rare they are. Read the AUC too.
# - Imputing one typical value ignores why the data are missing.
# - The models see a category's 50 commonest levels at most, and none with under five participants in the training set.
# - The intervals resample participants, or clusters if you named them, and are widened for the model's own
#   instability. They are approximate when there are few events.

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. A split by hand.** Of 20 patients, 8 died. A split sends 10 to the left, of whom 7 died. What is the Gini
# impurity before and after?

# %% tags=["solution"]
outcomes = np.array([1] * 7 + [0] * 3 + [1] * 1 + [0] * 9)
goes_left = np.arange(20) < 10
before = compute_gini(outcomes)
after = compute_split_gini(outcomes, goes_left)
before, after

# %% tags=["solution", "hide-input"]
report.say(
    f"It falls from {before:.2f} to {after:.2f}, since each side is less mixed than the whole."
)

# %% [markdown] tags=["exercise"]
# **2. A single question.** A tree of depth 1 is called a stump. Make one with `make_tree`, and give it to
# `cross_predict` with the same `splits`. Is its accuracy clearly different from that of `held_out["Tree"]`?

# %% tags=["solution"]
stump = cross_predict(make_tree(1, seed=seed), X, y, splits)
change = scorer.differences(stump, held_out["Tree"], ["accuracy"])["accuracy"]
change

# %% tags=["solution", "hide-input"]
report.say(
    f"The stump is {change.verdict('better', 'worse', 'not clearly different')}: {change:+.3f}.",
    "A difference is clear only when its interval leaves out zero.",
)

# %% [markdown] tags=["exercise"]
# **3. A useless variable.** Add a column of random numbers to `codes.fillna(1)`, and fit
# `DecisionTreeClassifier(max_depth=4)`. Over 50 tries, how often is the new column's entry in `feature_importances_`
# above zero? What does that say about calling every variable in a tree important?

# %% tags=["solution"]
rng = np.random.default_rng(seed)
used = []
for replicate_index in range(seed, seed + 50):
    with_noise = codes.fillna(1).assign(noise=rng.random(len(y)))
    fitted_tree = DecisionTreeClassifier(max_depth=4, random_state=replicate_index).fit(
        with_noise, y
    )
    used.append(fitted_tree.feature_importances_[-1] > 0)
np.mean(used)

# %% [markdown] tags=["solution"]
# That is the proportion of trees that overfit by using pure noise; yours will differ a little. Low in a tree only a
# few patients are left, and a variable with many possible cuts can often separate them by luck. Being in the tree is
# no proof of mattering.

# %% [markdown] tags=["exercise"]
# **4. Missing fewer deaths.** `held_out["Random forest"].risk[0]` holds each patient's cross-validated risk. Predict
# death when it is above 0.2, not one half. What happens to sensitivity and specificity?

# %% tags=["solution"]
risk = held_out["Random forest"].risk[0]
threshold_scores = pd.DataFrame(columns=["Sensitivity", "Specificity"], dtype=float)
for threshold in (0.5, 0.2):
    threshold_scores.loc[f"Risk above {threshold}"] = (
        (risk[y == 1] > threshold).mean(),
        (risk[y == 0] <= threshold).mean(),
    )
threshold_scores

# %% [markdown] tags=["solution"]
# A lower *threshold* can only predict more deaths, so it trades specificity for sensitivity. The right trade depends
# on what a false negative and a false positive cost, which accuracy treats as equal.

# %% [markdown]
# ## Record

# %% tags=["user-data", "hide-input"]
manuscript.write_manuscript(
    report, cohort, scores, roots, depth=depth, criterion=criterion, imputation=imputation,
    folds=folds, repeats=repeats, bootstraps=bootstraps, n_trees=n_trees,
)  # fmt: skip

# %% tags=["answer", "hide-input"]
accuracy, auc = scores.loc["Tree", ["Accuracy", "AUC"]]
highest_auc = max(scores.AUC, key=lambda estimate: estimate.value)
report.answer(
    cohort.doubt(highest_auc),
    f"In cross-validation, a tree of depth {depth} had an accuracy of {accuracy:.1%}, which was",
    f"{baseline_verdict} predicting the majority class ({scores.Accuracy['Null model'].value:.1%}). Its AUC",
    f"was {auc:.2f}, against {scores.AUC['Random forest'].value:.2f} for a random forest.",
    f"Its most frequent first split, “{roots.index[0]}”, occurred in {roots.iloc[0]:.0%} of bootstrap samples.",
)

# %% tags=["answer", "replication", "hide-input"]
held_out_accuracy = by_depth.loc[4, "Cross-validated"]
report.answer(
    f"The published recipe has a training accuracy of {training_accuracy['Missing set to 1']:.1%},",
    f"and a cross-validated accuracy of {held_out_accuracy:.1%}.",
)
report.replication(
    accuracy=training_accuracy["Missing set to 1"],
    held_out_accuracy=held_out_accuracy,
    root_threshold=root_thresholds["Missing set to 1"],
    accuracy_as_described=training_accuracy["Median and mode"],
    root_threshold_as_described=root_thresholds["Median and mode"],
)

# %% tags=["replication", "example-data", "hide-input"]
report.replication(published=141 / 155)

# %% tags=["hide-input"]
report.results(accuracy=accuracy, auc=auc, guessing_accuracy=scores.Accuracy["Null model"].value)
for name in list(models)[1:]:
    report.estimate(f"auc: {name}", scores.AUC[name])
report.close()
