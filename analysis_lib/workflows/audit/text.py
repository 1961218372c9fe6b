"""The audit's findings as sentences. They say what is consistent with a claim, and never what the authors did."""

from collections.abc import Mapping
from typing import Any

from ...report.formatting import (
    capitalise_first,
    format_count,
    format_number,
    format_percent,
    format_threshold,
    join_words,
)
from ...resample import SAMPLERS
from .analysis import PERMUTED, Audit, ProcedureResult
from .claim import AVERAGES, SCORE_LABELS, Claim
from .consistency import ConsistencyCheck, Feasibility
from .plausibility import SPLIT_COUNT
from .recipe import MODELS, Recipe

PROCEDURES = {
    "honest": "leakage-free cross-validation",
    "logistic": "logistic regression benchmark",
    "without_strong": "without the strongest predictors",
    "resampling": "resampling before the split",
    "selecting": "feature selection before the split",
    "copies": "splitting without regard to groups or duplicates",
    "columns": "including a predictor that reveals the outcome",
    "together": "these sources of leakage combined",
    "training": "evaluation on the training data",
    "resampled_training": "evaluation on the resampled training data",
    "luck": f"selecting the best of {SPLIT_COUNT} splits",
}
_COMBINED_PROCEDURES = ("resampling", "selecting", "copies", "columns")
_RELATIONS = {
    "consistent": "is consistent, within sampling error, with the reported performance",
    "higher": "exceeds the reported performance",
    "lower": "is better than the leakage-free result but below the reported performance",
}
_FULL_SCORE_NAMES = {
    "auc": "area under the receiver operating characteristic curve (AUC)",
    "mcc": "Matthews correlation coefficient (MCC)",
}
_HYPERPARAMETERS = {
    "n_estimators": "the number of trees",
    "max_depth": "the maximum tree depth",
    "max_leaf_nodes": "the maximum number of leaves",
    "max_features": "the number of candidate predictors at each split",
    "min_samples_leaf": "the minimum leaf size",
    "min_samples_split": "the minimum size of a node that is split",
    "min_child_weight": "the minimum leaf weight",
    "criterion": "the splitting criterion",
    "learning_rate": "the learning rate",
    "subsample": "the proportion of observations sampled for each tree",
    "colsample_bytree": "the proportion of predictors sampled for each tree",
    "n_neighbors": "the number of neighbours",
    "C": "the inverse penalty strength (C)",
}
CAVEAT = "These analyses show what is consistent with the reported figures, not how they were obtained."
_ABOUT_TRAINING_DATA = "Were any of the test observations also used to fit or tune the model?"
_QUESTIONS = {
    "resampling": "Were the data resampled before or after the split, and did any test set contain resampled data?",
    "selecting": "Were the predictors selected on all the data, or separately in each training set?",
    "training": _ABOUT_TRAINING_DATA,
    "resampled_training": _ABOUT_TRAINING_DATA,
    "copies": "Does any individual, cluster or duplicate record appear in both the training and the test data?",
    "together": "In what order were cleaning, resampling, feature selection and splitting done?",
    "luck": "How many splits, folds, seeds and models were tried, and how was the reported one chosen?",
}


def describe_claim(claim: Claim) -> str:
    return join_words(f"{SCORE_LABELS[name]} {claim.format_value(name)}" for name in claim.values)


def describe_claim_in_full(claim: Claim) -> str:
    """The first mention of the claim, with each abbreviation spelt out."""
    return _join_scores({name: claim.format_value(name) for name in claim.values}, _FULL_SCORE_NAMES)


def describe_recipe(recipe: Recipe) -> str:
    """The model and its preprocessing, as a noun phrase."""
    model = MODELS[recipe.model]
    steps = []
    if recipe.select is not None:
        steps.append(f"selection of {format_count(recipe.select, 'features')}")
    if recipe.sampler != "none":
        name = SAMPLERS.get(recipe.sampler, "class weights")
        steps.append(name if name.startswith(("SMOTE", "Tomek")) else name.lower())
    return f"{model} with {join_words(steps)}" if steps else model


def describe_assumptions(recipe: Recipe) -> list[str]:
    """Where the re-analysis had to assume, or departs from, what the manuscript did."""
    assumptions = {
        "model": f"the model ({MODELS[recipe.model]})",
        "sampler": "the absence of a correction for class imbalance",
        "split": "the validation scheme",
    }
    assumed = [phrase for name, phrase in assumptions.items() if name in recipe.assumed]
    sentences = []
    if assumed:
        was = "was" if len(assumed) == 1 else "were"
        sentences.append(f"{capitalise_first(join_words(assumed))} {was} assumed, not taken from the original report.")
    if recipe.test_share:
        test_size = format_threshold(recipe.test_share)
        sentences.append(
            f"Cross-validation replaced the reported single split, which held out {test_size} of the data."
        )
    return sentences


def describe_hyperparameters(recipe: Recipe) -> str:
    defaults = f"the defaults of {'XGBoost' if recipe.model == 'xgboost' else 'scikit-learn'}"
    if not recipe.settings:
        return f"Hyperparameters were left at {defaults}, and were not tuned."
    clauses = [
        f"{_HYPERPARAMETERS.get(name, f'the hyperparameter “{name}”')} {'' if index else 'was set '}to "
        f"{_format_setting(name, value)}"
        for index, (name, value) in enumerate(recipe.settings.items())
    ]
    return (
        f"{capitalise_first(join_words(clauses))}; other hyperparameters were left at {defaults}, and were not tuned."
    )


def describe_combination(audit: Audit) -> str:
    """The procedures that "together" applies at once."""
    return join_words(PROCEDURES[key] for key in _COMBINED_PROCEDURES if key in audit.procedures)


def describe_analysis(recipe: Recipe, sample: str) -> str:
    """What was run, as the object of "ran". `sample` is a phrase such as "500 participants (40 events)"."""
    return f"{describe_recipe(recipe)} on {sample}, using {format_number(recipe.n_folds)}-fold cross-validation"


def describe_conclusion(audit: Audit) -> list[str]:
    """What the leakage-free analysis gives, and what is consistent with the claim."""
    leakage_free = audit.procedures["honest"]
    scores = _format_scores(audit, leakage_free, with_intervals=True)
    model = describe_recipe(audit.recipe)
    if "model" in audit.recipe.assumed:
        model = f"an assumed model, {model},"
    result = f"Leakage-free cross-validation of {model} gave {scores}."
    claim = f"The reported performance ({describe_claim(audit.claim)})"
    if audit.invalid_reason:
        opening = f"{claim} could not be checked on these data. {audit.invalid_reason}"
        return [opening, f"Cross-validation of {model} gave {scores}.", *_describe_matches(audit)]
    if audit.alternative_average:
        opening = f"{claim} was reproduced only when the scores were computed {AVERAGES[audit.alternative_average]}."
        return [opening, f"{result.removesuffix('.')} for the event class.", *_describe_matches(audit)]
    if audit.doubted:
        if audit.reaches_claim(leakage_free):
            return [f"{claim} is not internally consistent: no confusion matrix gives all the scores.", result]
        sentences = [f"{claim} was not reproduced.", result, *_describe_alternatives(audit)]
        if audit.reaches_claim(audit.procedures.get("logistic", leakage_free)):
            sentences.append("Logistic regression did reach the reported scores without leakage.")
        return sentences
    if audit.depends_on_strong_columns:
        without = _format_scores(audit, audit.procedures["without_strong"])
        names = audit.name_columns(audit.strong_columns)
        opening = f"{claim} was reproduced only with {names}, which must therefore be known before the outcome."
        return [opening, result, f"Without {names} it gave {without}."]
    if audit.is_high:
        frequency = f"about {audit.tail_probability:.0%} of leakage-free analyses would give a score as high"
        sentences = [f"{claim} was at the upper end of the expected range: {frequency}.", result]
        sentences += _describe_matches(audit)
    else:
        sentences = [f"{claim} did not exceed the range expected from a leakage-free analysis.", result]
    claimed = audit.claim.values.items()
    if all(value <= audit.majority[name] + audit.claim.get_rounding_error(name) for name, value in claimed):
        sentences.append("The reported scores are no higher than those of always predicting the majority class.")
    return sentences


def describe_benchmarks(audit: Audit) -> str:
    scores = _join_scores({name: f"{audit.majority[name]:.2f}" for name in audit.claim.values})
    sentence = f"Always predicting the majority class gave {scores}"
    if "logistic" in audit.procedures:
        sentence += f"; logistic regression gave {_format_scores(audit, audit.procedures['logistic'])}"
    return f"{sentence}."


def describe_failures(audit: Audit) -> list[str]:
    sentences = []
    for key, reason in audit.failures.items():
        permuted = " with the outcome permuted" if key.startswith(PERMUTED) else ""
        procedure = capitalise_first(_name_procedure(audit, key.removeprefix(PERMUTED)))
        sentences.append(f"{procedure} could not be run{permuted}. {reason}")
    return sentences


def describe_permutation(audit: Audit) -> str:
    if "honest" not in audit.permuted:
        return ""
    candidates = [key for key in audit.likeliest_alternatives if key in audit.permuted]
    reaching = [key for key in ["honest", *candidates] if audit.reaches_claim(audit.permuted[key])]
    key = [*reaching, *candidates, "honest"][0]
    result = f"With the outcome randomly permuted, {PROCEDURES[key]} gave {_format_scores(audit, audit.permuted[key])}"
    if reaching:
        return (
            f"{result}. Allowing for sampling error, scores as high as those reported can "
            f"therefore arise from this procedure without any association between predictors and outcome."
        )
    return f"{result}, which is below the reported performance."


def relies_on_chance(feasibility: Feasibility, prevalence: float) -> bool:
    """Whether the claim is feasible only if the test data's prevalence differs from `prevalence`."""
    ranges = feasibility.prevalence_ranges
    return feasibility.is_feasible and bool(ranges) and not any(low <= prevalence <= high for low, high in ranges)


def describe_consistency(check: ConsistencyCheck, claim: Claim) -> list[str]:
    if not check.by_average:
        return ["No reported score derives from a confusion matrix, so internal consistency could not be checked."]
    average, feasibility = next(iter(check.by_average.items()))
    matrix = f"confusion matrix at the observed prevalence of {format_percent(check.prevalence)}"
    subject = f"Interpreted {AVERAGES[average]}, the" if claim.averages != ["event"] else "The"
    if feasibility.is_feasible:
        needs_chance = relies_on_chance(feasibility, check.prevalence)
        condition = ", allowing for chance variation in the test data" if needs_chance else ""
        return [f"{subject} reported scores are compatible with a {matrix}{condition}."]
    sentences = [f"{subject} reported scores are not compatible with any {matrix}."]
    if "auc" in claim.values:
        sentences.append("The AUC was included in this check, because a matrix fixes one point of the ROC curve.")
    if not feasibility.prevalence_ranges:
        sentences.append("No other prevalence reconciles them, so they cannot all come from one test set.")
    else:
        balanced = ", a range that includes class-balanced data" if check.implied_if_balanced else ""
        sentences.append(f"They imply a prevalence of {format_prevalences(feasibility.prevalence_ranges)}{balanced}.")
    if check.feasible_averages:
        conventions = join_words((AVERAGES[each] for each in check.feasible_averages), "or")
        sentences.append(f"They are compatible if interpreted {conventions}.")
    elif len(check.by_average) > 1:
        sentences.append("Nor are they compatible as averages over both classes, or as scores for the non-event class.")
    return sentences


def describe_conclusion_from_counts(check: ConsistencyCheck, claim: Claim) -> list[str]:
    """The conclusion when there is no data set."""
    finding = "is arithmetically possible" if check.is_feasible else "is not possible with the stated counts"
    if check.is_feasible and not check.is_feasible_as_stated:
        finding = "is not possible for the event class with the stated counts"
    opening = f"The reported performance ({describe_claim(claim)}) {finding}." if check.by_average else ""
    sentences = [opening, *describe_consistency(check, claim)]
    if check.implied and check.implied_if_balanced and "accuracy" not in claim.values:
        observed = check.implied["accuracy"]
        balanced = check.implied_if_balanced["accuracy"]
        if balanced[1] < observed[0]:
            sentences.append(
                f"They imply an accuracy of {format_range(observed)} at the observed prevalence and of "
                f"{format_range(balanced)} in class-balanced data, so the model's accuracy would distinguish the two."
            )
    if check.is_feasible:
        sentences.append("Whether a model can achieve this performance cannot be determined without the data.")
    return sentences


def list_questions(check: ConsistencyCheck, recipe: Recipe, audit: Audit | None = None) -> list[str]:
    if audit is None:
        keys = [key for key, is_used in (("resampling", recipe.resamples), ("selecting", recipe.select)) if is_used]
        keys.append("training")
    else:
        keys = audit.likeliest_alternatives
    questions = [_QUESTIONS[key] for key in keys if key in _QUESTIONS]
    if audit and (columns := audit.excluded_columns + audit.strong_columns):
        questions.append(
            f"Did the predictors include {audit.name_columns(columns)}, and was every predictor known before the "
            "outcome?"
        )
    if audit and audit.invalid_reason:
        questions.append("Could the data be shared as they were collected, before any resampling?")
    if audit and audit.doubted and not audit.sufficient_alternatives:
        questions.append("Did the analysis include a step, a setting or a predictor that is not reported?")
    if len(check.by_average) > 1:
        questions.append("Which class was taken as positive, and is any score an average over both classes?")
    questions.append("Could the confusion matrix of the test data be given, in counts?")
    questions.append("What are the confidence intervals of the scores, and how well calibrated is the model?")
    return list(dict.fromkeys(questions))


def format_prevalences(ranges: list[tuple[float, float]]) -> str:
    spans = [f"{format_percent(low)} to {format_percent(high)}" for low, high in ranges]
    return "any" if ranges == [(0, 1)] else join_words(spans, "or") or "none"


def format_range(limits: tuple[float, float]) -> str:
    low, high = (f"{limit:.3f}" for limit in limits)
    return low if low == high else f"{low} to {high}"


def _describe_matches(audit: Audit) -> list[str]:
    """The matching alternatives, with those that are within sampling error first."""
    matching = [key for key in audit.sufficient_alternatives if audit.comparisons[key] == "match"]
    matching.sort(key=lambda key: audit.get_relation(key) != "consistent")
    return [_describe_procedure(audit, key) for key in matching]


def _describe_alternatives(audit: Audit) -> list[str]:
    if matches := _describe_matches(audit):
        return matches
    return [_describe_procedure(audit, key) for key in audit.sufficient_alternatives] or [
        "No alternative procedure reached it either, so the original data or analysis may differ from those used here."
    ]


def _describe_procedure(audit: Audit, key: str) -> str:
    scores = _format_scores(audit, audit.procedures[key])
    return (
        f"{capitalise_first(_name_procedure(audit, key))} gave {scores}, which {_RELATIONS[audit.get_relation(key)]}."
    )


def _name_procedure(audit: Audit, key: str) -> str:
    if key == "together":
        return f"the combination of {describe_combination(audit)}"
    return f"{PROCEDURES[key]} ({audit.name_columns(audit.excluded_columns)})" if key == "columns" else PROCEDURES[key]


def _format_scores(audit: Audit, result: ProcedureResult, with_intervals: bool = False) -> str:
    scores = {name: result.scores[name] if with_intervals else result.scores[name].value for name in audit.claim.values}
    return _join_scores({name: f"{score:.2f}" for name, score in scores.items()})


def _join_scores(values: Mapping[str, str], full_names: Mapping[str, str] | None = None) -> str:
    """As in "an AUC of 0.95 and a recall of 0.90"."""
    labels = SCORE_LABELS | dict(full_names or {})
    # An abbreviation's article follows the sound of its first letter.
    return join_words(
        f"{'an' if labels[name].startswith(('a', 'AUC', 'F1', 'MCC')) else 'a'} {labels[name]} of {value}"
        for name, value in values.items()
    )


def _format_setting(name: str, value: Any) -> str:
    if str(value).casefold() == "none":
        return "no limit" if name.startswith("max_") else "none"
    return str(value)
