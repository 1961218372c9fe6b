"""A model's performance in sentences, for the Results, the Abstract and the answer, and the Methods behind it."""

import math
from collections.abc import Mapping

from ..evaluate import Estimate, Scorer
from ..evaluate.evaluator import Evaluator
from ..model.performance import Performance
from .bibliography import cite
from .formatting import capitalise_first, format_percent, format_threshold, join_words
from .record import Report

CROSS_VALIDATION_SETTING = "in cross-validation"
EXTERNAL_SETTING = "in the external validation cohort"
PERFORMANCE_HEADING = "Performance measures"
_DEFAULT_STRATEGIES = "that of both treating all and treating none"
# Relative to the threshold (or its complement), so that 1% to 2% counts as a range and 19% to 20% does not.
_MIN_RELATIVE_RANGE_WIDTH = 0.15
_BUILT_IN_MODELS = {
    "Logistic regression": "the logistic regression model",
    "XGBoost": "XGBoost",
    "Cox model": "the Cox model",
    "Survival forest": "the random survival forest",
    "Saved model": "the model",
}


def name_model(name: str) -> str:
    """A model's name as it stands in a sentence. A user's label is quoted."""
    return _BUILT_IN_MODELS.get(name, f"“{name}”")


def name_first_model(performance: Performance) -> str:
    is_only_user_model = len(performance.scores) == 1 and performance.first not in _BUILT_IN_MODELS
    return "the model" if is_only_user_model else name_model(performance.first)


def summarise_performance(
    performance: Performance, setting: str, period: str = "", is_prevalence_assumed: bool = False
) -> list[str]:
    """Describe the first model's discrimination, calibration and net benefit, for an abstract or an answer.

    Parameters
    ----------
    performance : Performance
    setting, period, is_prevalence_assumed
        As in `show_performance`.

    Returns
    -------
    list of str
    """
    return [
        describe_discrimination(performance, setting, period),
        *describe_calibration(performance, period, is_prevalence_assumed),
        describe_net_benefit(performance),
    ]


def describe_discrimination(performance: Performance, setting: str, period: str = "") -> str:
    scores = performance.scores[performance.first]
    auc = scores["auc"]
    subject = f"{capitalise_first(setting)}, the AUC of {name_first_model(performance)}"
    if period:
        subject += f" for the outcome {period}"
    if not math.isfinite(auc.value):
        return f"{subject} was not estimable."
    if not math.isfinite(auc.low):
        return f"{subject} was {auc:.3f}; no confidence interval could be estimated."
    comment = auc.verdict("", ", which is worse than chance", ", which is compatible with chance", 0.5)
    concordance = (
        f", and Harrell's concordance index was {scores['concordance']:.3f}" if "concordance" in scores else ""
    )
    return f"{subject} was {auc:.3f}{comment}{concordance}."


def describe_calibration(performance: Performance, period: str = "", is_prevalence_assumed: bool = False) -> list[str]:
    """Calibration in the large, the slope and the curve. Each departure is named only if its interval supports it."""
    scores = performance.scores[performance.first]
    ratio = scores["observed_expected"]
    slope = scores["calibration_slope"]
    predicted = f"The mean predicted risk {period}".strip()
    predicted += f" was {format_percent(performance.mean_risk[performance.first])}"
    if is_prevalence_assumed:
        sentences = [f"{predicted}, which follows from the assumed prevalence and could not be tested."]
    else:
        comment = ratio.verdict(", indicating underestimation", ", indicating overestimation", "", 1)
        observed = format_percent(performance.observed.value)
        sentences = [f"{predicted} and the observed risk {observed}; the O/E ratio was {ratio:.2f}{comment}."]
    comment = slope.verdict(
        ", indicating predictions that were too moderate", ", indicating predictions that were too extreme", "", 1
    )
    sentences.append(f"The calibration slope was {slope:.2f}{comment if scores['auc'].low > 0.5 else ''}.")
    if performance.miscalibration:
        sentences.append(_describe_curve(performance))
    return sentences


def describe_net_benefit(performance: Performance) -> str:
    """The range of thresholds is offered only if it is wide enough to be of use in practice."""
    if performance.useful_range is None:
        return f"There was no range of thresholds over which net benefit significantly exceeded {_DEFAULT_STRATEGIES}."
    low, high = performance.useful_range
    sentence = f"Net benefit significantly exceeded {_DEFAULT_STRATEGIES}"
    if high - low < _MIN_RELATIVE_RANGE_WIDTH * min(high, 1 - low):
        return f"{sentence} only at thresholds close to {format_percent((low + high) / 2)}."
    limits = [format_threshold(low), format_threshold(high)]
    decimals = max(len(limit.removesuffix("%").partition(".")[2]) for limit in limits)
    return f"{sentence} at thresholds from {low:.{decimals}%} to {high:.{decimals}%}."


def describe_comparisons(differences: Mapping[str, Mapping[str, Estimate]], first: str) -> list[str]:
    """Compare each other model's AUC with that of the `first`."""
    sentences = []
    for name, scores in differences.items():
        difference = scores["auc"]
        subject = f"The AUC of {name_model(name)}"
        if math.isfinite(difference.low):
            relation = difference.verdict("was higher than", "was lower than", "did not differ significantly from")
            sentences.append(f"{subject} {relation} that of {name_model(first)}; the difference was {difference:.3f}.")
        elif math.isfinite(difference.value):
            sentences.append(f"{subject} differed from that of {name_model(first)} by {difference:.3f}.")
    return sentences


def write_performance_methods(report: Report, internal: Performance | None, external: Performance | None) -> None:
    """Write the Methods on the measures of performance and their confidence intervals.

    Parameters
    ----------
    report : Report
    internal, external : Performance or None
        From cross-validation and from an external cohort. At least one is required.
    """
    settings = {CROSS_VALIDATION_SETTING: internal, EXTERNAL_SETTING: external}
    performances = {setting: each for setting, each in settings.items() if each is not None}
    first = next(iter(performances.values()))
    aucs = {setting: each.scores[each.first]["auc"] for setting, each in performances.items()}
    report.methods(*_describe_measures(first), heading=PERFORMANCE_HEADING)
    report.methods(*describe_intervals(first.scorer, aucs), heading=PERFORMANCE_HEADING)


def _describe_measures(performance: Performance) -> list[str]:
    """The Methods on what was measured."""
    if performance.scorer.horizon is None:
        discrimination = "the area under the receiver operating characteristic curve (AUC)"
        summaries = "the calibration intercept and slope"
        curve = f"a flexible curve {cite('vancalster2019')}, fitted by logistic regression"
        index_reference = "austin2019"
    else:
        discrimination = (
            f"the time-dependent area under the receiver operating characteristic curve (AUC) {cite('blanche2013')} "
            f"and the concordance indices of Harrell {cite('harrell1996')} and Uno {cite('uno2011')}"
        )
        summaries = "the calibration slope"
        curve = f"a flexible curve {cite('vancalster2019')}, fitted by complementary log-log regression"
        index_reference = "austin2020"
    sentences = [
        f"Discrimination was measured by {discrimination}, and overall performance by the Brier score and its scaled "
        f"form {cite('steyerberg2010')}.",
        f"Calibration was assessed by the ratio of observed to expected risk (O/E), {summaries}, and {curve} on the "
        "predicted risk with restricted cubic spline terms where the number of events allowed.",
        "The curve was tested against the diagonal with a simultaneous 95% band, and summarised by the integrated "
        f"calibration index {cite(index_reference)}.",
        f"Clinical utility was assessed by decision curve analysis {cite('vickers2006')}. Net benefit was considered "
        "significantly greater than that of treating all and treating none where the 95% Wilson interval "
        f"{cite('wilson1927')} of the observed risk lay above the threshold among those classified as high risk, and "
        "below it among the rest.",
    ]
    if performance.scorer.horizon is not None:
        sentences.append(
            "Follow-up was truncated at the prediction horizon, and earlier censoring was handled "
            "by inverse probability "
            f"of censoring weights {cite('graf1999')} or, for observed risks, by product-limit estimates."
        )
    if performance.differences:
        sentences.append("Models were compared by paired differences.")
    if not performance.subgroups.empty:
        sentences.append("Performance was also assessed within subgroups.")
    return sentences


def describe_intervals(scorer: Evaluator, aucs: Mapping[str, Estimate]) -> list[str]:
    """The Methods on the confidence intervals of performance. `aucs` maps each setting to the AUC reported for it."""
    design = scorer.design
    is_clustered = design.n_clusters < len(design.cluster)
    if isinstance(scorer, Scorer):
        units = f"{' of clusters' * is_clustered}{' within strata' * (design.stratum is not None)}"
        references = f" {cite('efron1993' if design.stratum is None else 'rao1988')}"
        method = (
            f"the percentiles of {scorer.bootstrap.samples} bootstrap samples{units}{references}, without refitting"
        )
    else:
        method = f"influence functions{', allowing for clustering' * is_clustered}"
    sentences = [f"Confidence intervals for performance measures were obtained from {method}."]
    if CROSS_VALIDATION_SETTING in aucs:
        sentences.append("In cross-validation, they were widened to allow for the variation between the fitted models.")
    # Only DeLong's interval is symmetric. A scorer uses it for independent rows, unless it would come close to 1.
    symmetric = [name for name, auc in aucs.items() if math.isclose(auc.high - auc.value, auc.value - auc.low)]
    if symmetric and isinstance(scorer, Scorer):
        sentences.append(f"For the AUC {join_words(symmetric)}, DeLong's method was used {cite('delong1988')}.")
    return sentences


def _describe_curve(performance: Performance) -> str:
    miscalibration = performance.miscalibration
    assert miscalibration is not None
    ranges = {"overestimation": miscalibration.too_high, "underestimation": miscalibration.too_low}
    departures = " and ".join(
        f"{name} at predicted risks of {format_percent(limits[0])} to {format_percent(limits[1])}"
        for name, limits in ranges.items()
        if limits
    )
    if miscalibration.is_significant:
        return f"The calibration curve departed significantly from the diagonal{departures and ', with '}{departures}."
    if departures:
        return f"The calibration curve suggested {departures}, but its overall departure was not significant."
    return "The calibration curve did not depart significantly from the diagonal."
