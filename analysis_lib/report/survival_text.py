"""Sentences on the description of times to an event, for the Results and the Methods."""

import math

from ..data.characteristics import MISSING
from ..data.disclosure import round_statistic
from ..survival.describe import EVERYONE, Description, estimate_median_follow_up
from ..survival.follow_up import FollowUp
from .bibliography import cite
from .formatting import format_p_clause, format_percent
from .hazard_tables import SurvivalLabels
from .terms import introduce_groups, introduce_level, name_variable

# A smaller overestimation by the Kaplan-Meier method is not mentioned.
_NOTABLE_OVERESTIMATION = 1.1


def describe_follow_up(follow_up: FollowUp, unit: str) -> str:
    """The median follow-up, or "" if too few were censored to estimate it."""
    median = round_statistic(estimate_median_follow_up(follow_up), follow_up.time)
    if math.isnan(median):
        return ""
    return f"Median follow-up was {SurvivalLabels(unit=unit).format_duration(float(f'{median:.3g}'))}."


def describe_risks(description: Description, labels: SurvivalLabels) -> list[str]:
    """The cumulative incidence at the horizon, its range across groups, and the bias of ignoring a competing event."""
    table = description.table
    risk, start = table.loc[EVERYONE, ["risk", "start"]]
    condition = f", conditional on being event-free at {labels.format_duration(start)}," if start else ""
    horizon = labels.format_duration(description.horizon)
    sentences = [f"The cumulative incidence of {labels.event} at {horizon}{condition} was {format_percent(risk)}."]
    risks = table["risk"].drop(index=[EVERYONE, MISSING], errors="ignore").map(lambda estimate: estimate.value).dropna()
    if description.by is not None and description.log_rank is not None and len(risks) > 1:
        # With a competing event the test compares hazards, and says nothing about these cumulative incidences.
        test = f" (log-rank {format_p_clause(description.log_rank.p)})" if description.competing_risks is None else ""
        lowest, highest = (
            f"{format_percent(risks[level])} {introduce_level(description.by, level, risks.index, labels.codebook)}"
            for level in risks.sort_values().index[[0, -1]]
        )
        values = f"was {lowest} and {highest}" if len(risks) == 2 else f"ranged from {lowest} to {highest}"
        sentences.append(introduce_groups(description.by, risks.index, labels.codebook, f"it {values}{test}."))
    competing_risks = description.competing_risks
    if competing_risks is not None and competing_risks.naive_risk > _NOTABLE_OVERESTIMATION * risk.value > 0:
        sentences.append(
            f"The Kaplan-Meier method, which censors {labels.competing}, would overestimate the overall cumulative "
            f"incidence as {format_percent(competing_risks.naive_risk)}."
        )
    return sentences


def describe_curve_methods(description: Description, labels: SurvivalLabels, follow_up: FollowUp) -> list[str]:
    if description.competing_risks is None:
        estimator = f"as one minus the Kaplan-Meier estimate {cite('kaplan1958')}"
    else:
        estimator = f"by the Aalen-Johansen method {cite('aalen1978')}"
    sentences = [
        f"Cumulative incidence was estimated {estimator}, with confidence intervals on the log-log scale, and median "
        f"follow-up by the reverse Kaplan-Meier method {cite('schemper1996')}."
    ]
    if follow_up.design is None:
        sentences.append("Incidence rates were given exact Poisson confidence intervals.")
    else:
        sentences.append(f"Variances allowed for the sampling design by Taylor linearisation {cite('binder1983')}.")
    if description.by is not None and description.log_rank is not None:
        test = "a design-based log-rank test" if description.log_rank.design_based else "the log-rank test"
        subject = "Groups" if description.competing_risks is None else "Cause-specific hazards in groups"
        variable = name_variable(description.by, labels.codebook)
        sentences.append(f"{subject} defined by {variable} were compared by {test} {cite('mantel1966')}.")
    return sentences
