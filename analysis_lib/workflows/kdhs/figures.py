"""The study's figures. With a user's data they plot grouped values, so that none identifies a child."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import seaborn as sns

from ...data import Source
from ...data.disclosure import average_neighbours, select_reportable_times
from ...report import Report, figures
from ...report.formatting import format_p_clause
from ...report.hazard_figures import create_panel_grid
from ...report.style import CORRECTED, EVENT, INK, OTHER, PALETTE, PUBLISHED, create_figure, finalise_figure
from ...survival import CoxFit

_MAX_PANELS = 9
_MAX_POINTS_PER_OUTCOME = 2000
_MIN_BARS = 8


def show_ages_at_death(report: Report, source: Source, ages: pd.Series) -> None:
    edges = np.arange(-0.5, 60)
    if not source.simulated:
        edges = select_reportable_times(edges, ages, resolution=1)
    axes = sns.histplot(ages, bins=list(edges), stat="frequency", color=EVENT)
    axes.set(xlabel="Age at death (recorded months)", ylabel="Deaths a month", xticks=range(0, 61, 12))
    alt = "A bar for the number of deaths at each month of age."
    report.figure(finalise_figure(axes), "ages_at_death", "Recorded ages at death.", alt)


def show_schoenfeld_residuals(report: Report, source: Source, fit: CoxFit) -> None:
    scaled = fit.schoenfeld()
    if scaled.empty:
        return
    p_values = fit.ph_test("log")["p"]
    # Scaling mixes the variables, so one that fails the test can look flat. This inverts the scaling.
    information = np.linalg.inv(fit.covariance.loc[scaled.columns, scaled.columns])
    residuals = (scaled - scaled.mean()).dot(information / len(scaled)).set_axis(scaled.columns, axis=1)
    residuals = residuals.iloc[:, :_MAX_PANELS]
    figure, panels = create_panel_grid(residuals.shape[1], 3, 1.35, sharex=True)
    deaths = residuals.assign(log_age=np.log(scaled.index.get_level_values("time").to_numpy()))
    points = deaths if source.simulated else average_neighbours(deaths, "log_age")
    for axes, name in zip(panels, residuals, strict=True):
        axes.scatter(points["log_age"], points[name], s=4, color=OTHER)
        slope, intercept = np.polyfit(deaths["log_age"], deaths[name], 1)
        axes.axline((0, intercept), slope=slope, color=PUBLISHED)
        result = "fails" if p_values[name] < 0.05 else "passes"
        axes.set_title(f"{name.upper()} {result} ({format_p_clause(p_values[name])})", fontsize=7.5)
        axes.set_xticks(np.log([1, 3, 12, 48]), ["1", "3", "12", "48"])
    figure.supxlabel("Age at death (months, log scale)", fontsize="medium")
    figure.supylabel("Schoenfeld residual", fontsize="medium")
    report.figure(
        figure,
        "published_schoenfeld",
        "Schoenfeld residuals of the leading variables (the paper's Figure 1). The test asks whether the line "
        "slopes by more than chance allows, and its verdict stands above each panel."
        + ("" if source.simulated else " Each point is the mean of five or more deaths."),
        "A panel for each selected variable, with a straight line through its residuals.",
    )


def show_residuals(report: Report, source: Source, fit: CoxFit, name: str, caption: str) -> None:
    """Plot the martingale and deviance residuals against the percentile of the linear predictor."""
    rows = fit.get_fitted_rows()
    x = "Fitted hazard (percentile)"
    residuals = fit.residuals().assign(Child=np.where(rows["event"], "died", "censored"))
    residuals[x] = 100 * rows["linear_predictor"].rank(pct=True)
    if not source.simulated:
        residuals = residuals.groupby("Child").apply(average_neighbours, x).reset_index("Child").reset_index(drop=True)
        caption += " Each point is the mean of five or more children."
    points = residuals.sample(frac=1, random_state=0).groupby("Child").head(_MAX_POINTS_PER_OUTCOME)
    figure, panels = create_figure(2.6, 1, 2)
    style = {"hue": "Child", "palette": {"died": EVENT, "censored": OTHER}, "s": 8, "linewidth": 0, "rasterized": True}
    for axes, residual_type in zip(panels, ["martingale", "deviance"], strict=True):
        sns.scatterplot(points, x=x, y=residual_type, legend=residual_type == "deviance", ax=axes, **style)
        axes.set_ylabel(f"{residual_type.capitalize()} residual")
    sns.move_legend(axes, "lower center", bbox_to_anchor=(0.5, 1), ncols=2, title=None)
    report.figure(figure, name, caption, "Two scatter plots, with most deaths above zero and the rest below.")


def show_repairs(report: Report, steps: pd.DataFrame) -> None:
    """`steps` has a row of concordances for each repair, and a column for each balancing method."""
    first, second, third = (each.value for each in steps["Under-sampling"].iloc[:3])
    report.figure(
        figures.plot_intervals(steps, "Concordance", reference=0.5),
        "take_apart",
        "The recipe's concordance after each repair, with 95% intervals. The dashed line marks chance.",
        f"With under-sampling it is {first:.2f}, then {second:.2f}, then {third:.2f}.",
    )


def show_hazard_ratio_plot(report: Report, ratios: pd.DataFrame) -> None:
    figure = figures.plot_intervals(
        ratios.rename(lambda name: name.partition(" (vs ")[0]),
        "Hazard ratio (log scale)",
        reference=1,
        log=True,
        colours=[CORRECTED, INK][: ratios.shape[1]],
    )
    caption = "Adjusted hazard ratios relative to each reference category, with 95% confidence intervals."
    report.figure(figure, "hazard_ratios", caption, "A dot and an interval for each hazard ratio.")


def show_selection(report: Report, fractions: pd.Series) -> None:
    """`fractions` is the fraction of folds that selected each variable, in descending order."""
    plotted = fractions.head(max(_MIN_BARS, (fractions > 0).sum()))
    axes = sns.barplot(x=plotted.to_numpy(), y=plotted.index, color=CORRECTED)
    axes.set(xlabel="Proportion of folds that selected it", ylabel="", xlim=(0, 1))
    caption = "Proportion of folds in which the forest selected each variable. Those not shown were never selected."
    report.figure(finalise_figure(axes), "selection", caption, "A bar for each leading candidate.")


def show_calibration(report: Report, panels_by_title: Mapping[str, pd.DataFrame]) -> None:
    """Each table has the `Model`, `Predicted risk` and `Observed risk` of each fifth."""
    figure, panels = create_figure(3.0, 1, 2)
    for axes, (title, table) in zip(panels, panels_by_title.items(), strict=True):
        colours = {name: PALETTE[name.startswith("Forest")] for name in table["Model"].unique()}
        style = {"hue": "Model", "palette": colours, "marker": "o", "legend": axes is panels[0]}
        sns.lineplot(table, x="Predicted risk", y="Observed risk", ax=axes, **style)
        limit = 1.1 * table[["Predicted risk", "Observed risk"]].max(axis=None)
        axes.axline((0, 0), slope=1, color=INK, linewidth=0.8, linestyle="--")
        axes.set(title=title, xlim=(0, limit), ylim=(0, limit))
    report.figure(
        figure,
        "calibration",
        "Calibration in fifths of predicted risk. Points below the dashed diagonal indicate overestimated risks. The "
        "panels have different scales.",
        "Two panels of observed against predicted risk, each with a diagonal on which calibrated risks would lie.",
    )
