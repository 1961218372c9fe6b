"""The standardised risks, their difference and ratio, and the attributable fraction."""

import pandas as pd

from ...evaluate.estimate import Estimate
from ...report import Report
from ...report.formatting import append_reference, format_percent, format_ratio, join_words
from .analysis import Analysis
from .terms import Terms, choose_decimal_format, format_with_unit


def show_absolute_effects(report: Report, terms: Terms, analysis: Analysis) -> list[str]:
    """The standardised risks. Returns the sentences for the Abstract."""
    absolute = analysis.absolute
    if absolute is None:
        return []
    follow_up = analysis.sample.follow_up
    period = terms.describe_period(0 if follow_up is None else follow_up.start)
    risk = terms.risk
    short = "Prevalence" if risk == "prevalence" else "Risk"
    points = [Estimate(100 * each.value, 100 * each.low, 100 * each.high) for each in absolute.differences]
    spec = choose_decimal_format(points, min_decimals=1)
    frame = pd.DataFrame(
        {
            f"Standardised {risk} (95% CI)": absolute.risks,
            f"{short} difference, percentage points (95% CI)": ["0 (reference)", *points[1:]],
            f"{short} ratio (95% CI)": ["1 (reference)", *absolute.ratios[1:]],
        },
        pd.Index(absolute.levels, name=terms.get_label(str(terms.study.exposure))),
    )
    confounders = terms.list_confounders(terms.study.main_variables)
    notes = [
        f"Standardised to the whole sample's distribution of {confounders}." if confounders else "Unadjusted.",
        "The model is Firth's, so the intervals are approximate." if absolute.is_penalised else "",
        "CI, confidence interval.",
    ]
    caption = f"Standardised {risk} of {terms.outcome}{period}, by {terms.exposure}."
    report.table(
        frame, "absolute_effects", caption, dict(zip(frame, ["percent", spec, "ratio"], strict=True)), notes=notes
    )

    is_continuous = absolute.attributable_fraction is None
    exposure = str(terms.study.exposure)
    settings = [f"at {level}" if is_continuous else terms.introduce_level(exposure, level) for level in absolute.levels]
    if is_continuous:
        settings[0] = f"with {terms.exposure} set to {absolute.levels[0]}"
    risks = join_words(f"{format_percent(each)} {at}" for each, at in zip(absolute.risks, settings, strict=True))
    summary = [f"The standardised {risk}{period} was {risks}."]
    if len(absolute.levels) == 2:
        report.results(standardised_risk_difference=absolute.differences[1], standardised_risk_ratio=absolute.ratios[1])
        difference = format_with_unit(points[1], spec, "percentage points")
        ratio = format_ratio(absolute.ratios[1])
        summary.append(f"The {short.lower()} difference was {difference}, and the {short.lower()} ratio {ratio}.")
    sentences = [*summary[:-1], append_reference(summary[-1], report.refer_to("absolute_effects"))]
    if (fraction := absolute.attributable_fraction) is not None:
        report.results(attributable_fraction=fraction)
        sentences.append(
            f"If the association is causal, the population attributable fraction was "
            f"{fraction.text('.1%', '95% CI ')}, relative to a population with everyone at the reference level"
            f"{'; a negative value means that the exposure prevented cases' if fraction.high < 0 else ''}."
        )
    report.write_results(*sentences, heading="Absolute effects")
    return summary
