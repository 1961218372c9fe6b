"""The title, Abstract and Methods of the audit's manuscript, and the paragraph for a referee."""

from ...data import Cohort
from ...report import Report, cite
from ...report.blocks import Paragraph
from ...report.formatting import format_number, format_threshold, join_words
from ...report.participants import describe_table_one_methods
from ...report.record import PARTICIPANTS
from ...report.terms import describe_outcome, join_labels
from . import text
from .analysis import ALTERNATIVES, Audit
from .claim import AVERAGES, SCORE_LABELS, Claim
from .consistency import ConsistencyCheck
from .plausibility import IMPLEMENTATION_TOLERANCE, SIGNIFICANCE_LEVEL
from .recipe import Recipe
from .runs import MIN_TEST_ROWS, MIN_TEST_ROWS_PER_CLASS

_REFERENCES = {
    "random-forest": "breiman2001",
    "extra-trees": "geurts2006",
    "xgboost": "chen2016",
    "tree": "breiman1984",
    "nearest-neighbours": "cover1967",
    "smote": "chawla2002",
    "smote-tomek": "batista2004",
    "smote-enn": "batista2004",
    "tomek": "tomek1976",
    "enn": "wilson1972",
}


def set_outline(report: Report, cohort: Cohort | None) -> None:
    if cohort is None:
        title = "Internal consistency of the reported performance of a prediction model"
    else:
        title = f"Re-analysis of the reported performance of a prediction model for {describe_outcome(cohort)}"
    tables = ["table_one", "honest", "shortcuts", "shuffled", "readings"]
    report.set_outline(title, tables, main_figures=["flow", "shortcuts"])


def write_source_of_counts(report: Report, claim: Claim, rows: int, events: int) -> None:
    report.methods("We used only published figures.", _describe_reported(claim, rows, events), heading=PARTICIPANTS)
    report.write_abstract("Methods", _describe_reported(claim, rows, events))


def write_reanalysis_methods(report: Report, cohort: Cohort, audit: Audit) -> None:
    recipe = audit.recipe
    report.methods(describe_table_one_methods(), heading=PARTICIPANTS)
    references = [_REFERENCES[name] for name in (recipe.model, recipe.sampler) if name in _REFERENCES]
    steps = ["median imputation"] * bool(cohort.X.isna().any(axis=None)) + ["standardisation"]
    steps += ["feature selection by the F test"] * (recipe.select is not None) + ["resampling"] * recipe.resamples
    grouping = ", keeping duplicates and the records of one individual or cluster in the same fold"
    predictors = [name for name in cohort.X if name not in audit.excluded_columns]
    averaged = join_words(SCORE_LABELS[name] for name in audit.claim.averaged_scores)
    reported = f"The original report gave {text.describe_claim_in_full(audit.claim)}."
    report.methods(
        reported,
        f"We evaluated {text.describe_recipe(recipe)} {cite(*references, 'pedregosa2011')}",
        f"by stratified {format_number(recipe.n_folds)}-fold",
        f"cross-validation{grouping * ('copies' in audit.procedures)}.",
        *text.describe_assumptions(recipe),
        text.describe_hyperparameters(recipe),
        f"The model was fitted to {join_labels(cohort, predictors)}." if predictors else "",
        "Categorical predictors were coded as indicator variables." * (cohort.X.dtypes == "category").any().item(),
        f"To avoid leakage {cite('kapoor2023')}, {join_words(steps)} used the training folds only.",
        f"We omitted {audit.name_columns(audit.excluded_columns)}, which may reveal the outcome or identify records."
        if audit.excluded_columns
        else "",
        f"A predicted probability above {format_threshold(recipe.threshold)} was classed as an event.",
        f"We computed the {averaged} {AVERAGES[audit.average]}." if averaged else "",
        "Scores were computed from the pooled test folds, with 95% confidence intervals (CIs) from a",
        f"{'cluster ' * (cohort.groups is not None)}bootstrap of those predictions {cite('efron1993')}, widened for",
        "the variation between the fitted models. The benchmarks were logistic regression with scikit-learn's default",
        "ridge penalty and no resampling, on the same folds, and always predicting the majority class.",
        heading="Re-analysis",
    )
    alternatives = [text.PROCEDURES[key] for key in ALTERNATIVES if key in audit.procedures and key != "together"]
    report.methods(
        f"We then applied procedures that are known to inflate performance {cite('kapoor2023', 'vandewiele2021')}:",
        f"{join_words(alternatives)}. The last was simulated from the cross-validated predictions, without refitting.",
        f"We also combined {text.describe_combination(audit)}." if "together" in audit.procedures else "",
        "Scores in the training data are those of the first fold's model. Procedures that needed refitting were run on",
        f"successive folds until the test data held {MIN_TEST_ROWS:,} observations, with {MIN_TEST_ROWS_PER_CLASS} in",
        "each class, or until no fold remained. As a negative control, the analysis was repeated with the outcome",
        f"randomly permuted {cite('ojala2010')}.",
        heading="Alternative procedures",
    )
    report.methods(
        "For each procedure we simulated the scores of test sets of the reported size. Its performance was classed as",
        f"lower than that reported if fewer than {SIGNIFICANCE_LEVEL:.0%} of these sets scored as high, as higher if",
        f"fewer than {SIGNIFICANCE_LEVEL:.0%} scored as low, and otherwise as consistent. These comparisons allowed",
        f"for rounding, for a difference of {IMPLEMENTATION_TOLERANCE} between implementations, and for the",
        "number of scores.",
        heading="Alternative procedures",
    )
    report.manuscript.limitations.append(Paragraph(text.CAVEAT))
    sample = _describe_sample(cohort)
    report.write_abstract("Methods", reported, f"We ran {text.describe_analysis(recipe, sample)} without leakage.")
    report.write_abstract("Methods", *text.describe_assumptions(recipe))
    report.write_abstract("Methods", "We compared the results with procedures that are known to inflate performance.")


def write_consistency_methods(report: Report, check: ConsistencyCheck, recipe: Recipe) -> None:
    if not check.by_average:
        return
    variation = "random variation in the test set's prevalence" if recipe.test_share else "averaging over folds"
    report.methods(
        "We searched, by branch and bound, for a confusion matrix that gives all the reported scores at the observed",
        f"prevalence, allowing for rounding and for {variation}.",
        "Scores were interpreted for each class in turn, and as macro and prevalence-weighted averages."
        if len(check.by_average) > 1
        else "",
        heading="Internal consistency",
    )
    report.write_abstract("Methods", "We checked whether any confusion matrix gives the reported scores.")


def write_referee_paragraph(report: Report, cohort: Cohort, audit: Audit) -> None:
    report.say(
        f"I ran {text.describe_analysis(audit.recipe, _describe_sample(cohort))}.",
        *text.describe_assumptions(audit.recipe),
        text.describe_hyperparameters(audit.recipe),
        *text.describe_conclusion(audit),
        text.describe_benchmarks(audit),
        text.describe_permutation(audit),
        *text.describe_consistency(audit.consistency, audit.claim),
        text.CAVEAT,
    )
    report.write_abstract("Results", *text.describe_conclusion(audit))


def write_referee_paragraph_from_counts(
    report: Report, check: ConsistencyCheck, claim: Claim, rows: int, events: int
) -> None:
    conclusion = text.describe_conclusion_from_counts(check, claim)
    opening = f"I checked the reported scores against the stated {events:,} events in {rows:,} observations."
    report.say(opening, *conclusion, text.CAVEAT)
    report.write_abstract("Results", *conclusion)


def _describe_reported(claim: Claim, rows: int, events: int) -> str:
    scores = text.describe_claim_in_full(claim)
    return f"The original report gave {scores}, in {rows:,} observations with {events:,} events."


def _describe_sample(cohort: Cohort) -> str:
    return f"{len(cohort.y):,} {cohort.unit_name} ({cohort.y.sum():,} events)"
