"""The table, curve and sentences on wealth-related inequality in a DHS sample."""

from dataclasses import astuple

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ..data.dhs_design import get_wealth_score_column
from ..data.dhs_sample import Sample, build_subpopulation_design
from ..evaluate.estimate import Estimate
from ..evaluate.inequality import Inequality, wealth_inequality
from .bibliography import cite
from .dhs_reading import label_surveys
from .formatting import capitalise_first, format_percent
from .record import Report
from .style import CORRECTED, MUTED, create_figure

_SLOPE_HEADINGS = {100: "Slope index (percentage points)", 1000: "Slope index per 1,000"}


def estimate_inequality(sample: Sample, outcome: str) -> dict[str, Inequality]:
    """Return the indices for "All" and, in a pool, for each survey in which they exist. It is empty if none does."""
    records = sample.studied_records
    design = build_subpopulation_design(sample.records)
    masks = {"All": records["studied"].to_numpy()}
    if records["survey"].nunique() > 1:
        masks |= {name: (records["survey"] == name).to_numpy() for name in records["survey"].cat.categories}
    columns = [records[name].to_numpy() for name in (outcome, "wealth_score", "weight")]
    surveys = records["survey"].cat.codes.to_numpy()
    indices = {}
    for name, mask in masks.items():
        event, wealth, weights = (column[mask] for column in columns)
        if result := wealth_inequality(event, wealth, weights, design.select_rows(mask), surveys[mask]):
            indices[name] = result
    return indices


def show_inequality(
    report: Report, sample: Sample, indices: dict[str, Inequality], outcome: str, unit_name: str, per: int
) -> None:
    """Show the indices and the curve, and write the Methods and Results on them. `per` scales the slope index."""
    score = get_wealth_score_column(sample.recode)
    overall = indices.get("All")
    concentration_index = overall.concentration_index if overall else Estimate(float("nan"))
    report.results(concentration_index=concentration_index)
    report.estimate("concentration_index", concentration_index, f"Concentration index of {outcome}")
    if overall is None:
        report.say(f"No index exists: it needs the wealth score ({score}), and events among those who have one.")
        return
    headings = ["Concentration index", _SLOPE_HEADINGS[per], "Relative index"]
    rows = {
        name: (each.concentration_index, Estimate(*(per * x for x in astuple(each.slope_index))), each.relative_index)
        for name, each in indices.items()
    }
    unranked_count = sample.studied_records["wealth_score"].isna().sum()
    notes = [
        "Values are estimates (95% confidence intervals). A negative concentration index indicates concentration "
        "among the poor. The slope index is the fitted value at the poorest rank minus that at the richest, and the "
        "relative index is their ratio.",
        f"The indices exclude {unranked_count:,} {unit_name} without a wealth score." if unranked_count else "",
    ]
    index = pd.Index([capitalise_first(outcome)], name="Outcome")
    if len(rows) > 1:
        index = pd.Index(list((label_surveys(rows) | {"All": "All surveys"}).values()), name="Survey")
    report.table(
        pd.DataFrame(rows.values(), index, headings),
        "inequality",
        f"Wealth-related inequality in {outcome}.",
        dict(zip(headings, [".3f", ".1f", "ratio"], strict=True)),
        notes=notes,
    )
    report.figure(
        _draw_concentration_curve(overall.curve, outcome, unit_name),
        "concentration",
        f"Concentration curve for {outcome}. A curve above the diagonal indicates concentration among the poor.",
        f"A curve beside a diagonal. The poorer half of {unit_name} have {overall.curve[0.5]:.0%} of the events.",
    )
    events = "deaths" if per == 1000 else "events"
    report.csv(
        overall.curve.rename(f"share of {events}").rename_axis(f"share of {unit_name}").to_frame(), "concentration"
    )
    for name, estimate in zip(headings[1:], rows["All"][1:], strict=True):
        report.estimate(name, estimate)
    report.methods(
        f"Wealth-related inequality was measured by the concentration index {cite('odonnell2008')}, using weighted",
        f"fractional ranks of the household wealth score ({score}){' within each survey' * (len(indices) > 1)}, and by",
        f"the slope and relative indices of inequality {cite('mackenbach1997')} from a linear regression of the",
        "outcome on rank. Their CIs were design-based, and allowed for the estimation of the ranks.",
    )
    cases = "deaths" if per == 1000 else "those with the outcome"
    slope_unit = "percentage points" if per == 100 else "per 1,000"
    slope, _, interval = f"{rows['All'][1]:.1f}".partition(" ")
    report.write_results(
        f"{describe_inequality(overall, outcome)} The poorer half of {unit_name} accounted for",
        f"{format_percent(overall.curve[0.5])} of {cases} ({report.refer_to('concentration')}), and the slope",
        f"index of inequality, poorest minus richest, was {slope} {slope_unit} {interval}.".replace(" .", "."),
        f"{report.refer_to('inequality')} gives all three indices.",
        heading="Inequality by wealth",
    )


def describe_inequality(inequality: Inequality | None, outcome: str) -> str:
    if inequality is None:
        return ""
    index = inequality.concentration_index
    finding = index.verdict(
        "indicating concentration in richer households",
        "indicating concentration in poorer households",
        "giving no clear evidence of a wealth gradient",
    )
    return f"The concentration index for {outcome} was {index:.3f}, {finding}."


def _draw_concentration_curve(curve: pd.Series, outcome: str, unit_name: str) -> Figure:
    figure, axes = create_figure(3.4)
    axes.plot([0, 1], [0, 1], color=MUTED, linewidth=0.8, linestyle="--", label="Line of equality")
    axes.plot(curve.index, curve, color=CORRECTED, label=capitalise_first(outcome))
    axes.set(xlabel=f"Cumulative share of {unit_name}, poorest first", ylabel="Cumulative share of events")
    axes.set(aspect="equal", xlim=(0, 1), ylim=(0, 1))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside upper center", ncols=2)
    return figure
