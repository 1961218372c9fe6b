"""The tables, figures and Results on the births analysed, their survival and the hazard ratios."""

import pandas as pd

from ...data.disclosure import select_reportable_times
from ...errors import InputError
from ...evaluate.estimate import Estimate
from ...evaluate.group_tests import compare_groups
from ...evaluate.inequality import Inequality
from ...regression import EffectTable
from ...regression.across import Across
from ...report import Report, hazard_figures, show_flow, show_frailty, show_table_one, survival_sections, tables
from ...report.dhs_reading import show_levels, show_missing_covariates, show_surveys
from ...report.effects import write_effect_results
from ...report.formatting import decapitalise_label, format_p_clause, join_words
from ...report.imputation import show_imputation, write_imputation_methods
from ...report.inequality import estimate_inequality, show_inequality
from ...report.meta_analysis import describe_largest_contrasts, show_survey_comparison
from ...report.mortality import check_death_count, record_hazard_ratios
from ...survival import fit_frailty
from ...survival.describe import EVERYONE, Description
from ...survival.frailty import MIN_GROUPS, FrailtyFit
from .age_intervals import AgeInterval
from .study import Study

_SURVIVORS = "Alive at end of follow-up"


def show_sample(report: Report, study: Study) -> None:
    """Show the surveys, the flow diagram, Table 1 and the missing values."""
    analysed = study.analysed
    interval = study.interval
    units = study.unit_name
    sample = study.births.to_sample()
    report.data(len(analysed.y), analysed.y.sum(), study.plan.covariates)
    samples = {name: survey.to_sample() for name, survey in study.pool.surveys.items()}
    caption = f"Eligible {units}, deaths {interval.phrase} and design of {'each' if study.is_pooled else 'the'} survey."
    show_surveys(report, samples, sample, "died", ("Births", "Deaths"), caption)
    report.points(sample.remarks)
    show_levels(report, sample, study.plan.covariates)

    is_death = analysed.y == 1
    assert analysed.time is not None and analysed.weights is not None
    is_survivor = analysed.time >= interval.end
    counts = {
        f"died {interval.phrase}": int(is_death.sum()),
        "survived the whole interval": int(is_survivor.sum()),
        "censored at the interview": int((~is_survivor & ~is_death).sum()),
    }
    counts = {name: count for name, count in counts.items() if count}
    show_flow(report, analysed.left_out, counts, units, caption=f"Selection of the {units} analysed.")
    report.csv(tables.tabulate_flow(analysed.left_out, counts).set_axis(["Births"], axis=1), "flow")
    tests = {
        name: compare_groups(column, analysed.y, analysed.weights, analysed.design).p
        for name, column in analysed.X.items()
    }
    has_numbers = len(analysed.X.select_dtypes("number").columns) > 0
    censored_count = counts.get("censored at the interview", 0)
    censored = "all" if censored_count == (~is_death).sum() else f"{censored_count:,} of {(~is_death).sum():,}"
    show_table_one(
        report,
        analysed.X,
        {"Died": is_death, _SURVIVORS: ~is_death},
        analysed.weights,
        f"Characteristics of the {units} analysed, by death {interval.phrase}.",
        p_values=tests,
        notes=[
            f"Among those alive, follow-up was censored at the interview for {censored}." if censored_count else "",
            f"P values are from Rao-Scott tests{', or design-based t tests for continuous variables' * has_numbers}, "
            "and do not allow for the length of follow-up.",
        ],
    )
    eligible = study.eligible
    groups = {"Died": eligible.y == 1, _SURVIVORS: eligible.y == 0}
    durations = analysed.time - interval.start
    child_years = durations.sum() / {"days": 365.25, "months": 12}[interval.unit]
    total = len(analysed.y) + sum(analysed.left_out.values())
    report.write_results(
        f"Of {total:,} {units} in the data, {len(analysed.y):,} were analysed"
        if analysed.left_out
        else f"All {total:,} {units} were analysed",
        f"({report.refer_to('flow')}). There were {is_death.sum():,} deaths {interval.phrase}, during",
        f"{child_years:,.0f} child-years of follow-up (mean {durations.mean():.1f} {interval.unit}).",
        show_missing_covariates(
            report, eligible.X, groups, f"eligible {units}", "missing", analysed.X.isna().any(axis=None)
        ),
        f"{report.refer_to('table_one')} shows the children's characteristics by vital status at the end of follow-up,",
        f"and {report.refer_to('surveys')} describes the sample design.",
        heading="Participants",
    )


def show_survival(report: Report, study: Study, descriptions: list[Description]) -> None:
    """Show the Kaplan-Meier curves and risks, at only those ages that the recorded ages at death resolve."""
    labels = study.labels
    interval = study.interval
    curves_by_variable = {each.by: _coarsen_curves(each, interval) for each in descriptions}
    end = curves_by_variable[descriptions[0].by][EVERYONE].index[-1]
    rows = {}
    tests = []
    for number, description in enumerate(descriptions, start=1):
        label = labels.codebook.label(description.by or "")
        curves = curves_by_variable[description.by]
        for name, curve in curves.items():
            risk = Estimate(*curve.reindex([end]).iloc[0] * 1000)
            counts = description.table.loc[name, ["rows", "events"]]
            rows[("All births", "") if name == EVERYONE else (label, name)] = *counts, risk
        plotted = [name for name in curves if name != EVERYONE] or [EVERYONE]
        figure = hazard_figures.draw_risk_curves(
            {name: curves[name] for name in plotted},
            description.at_risk.loc[plotted],
            labels.time_axis,
            "Survival probability",
            True,
            False,
        )
        grouping = f" by {decapitalise_label(label)}" if description.by else ""
        report.figure(
            figure,
            f"survival_{number}",
            f"Weighted Kaplan-Meier survival curves{grouping}, with 95% confidence bands and unweighted numbers at "
            "risk. Lines join the ages at which deaths were recorded. The vertical axis does not start at zero.",
            "Falling survival curves, above a table of the numbers at risk.",
        )
        if description.log_rank:
            test = format_p_clause(description.log_rank.p, "log-rank p")
            tests.append(f"{decapitalise_label(label)} ({report.refer_to(f'survival_{number}')}; {test})")
    columns = ["Births", "Deaths", f"Risk by {labels.format_duration(end)}"]
    table = pd.DataFrame(rows.values(), pd.MultiIndex.from_tuples(rows, names=["Variable", "Group"]), columns)
    condition = f", among children alive at {labels.format_duration(interval.start)}" if interval.start else ""
    notes = ["Risks are per 1,000 (95% confidence interval) and weighted; counts are unweighted."]
    report.table(table, "risks", f"Kaplan-Meier risks of death{condition}.", ".1f", notes=notes)
    saved = {labels.codebook.label(by or "All"): pd.concat(curves) for by, curves in curves_by_variable.items()}
    report.csv(pd.concat(saved, names=["variable", "group", interval.unit]), "curves")
    report.write_results(
        f"In the analysed sample, the Kaplan-Meier risk of death by {labels.format_duration(end)}{condition}"
        f"{',' * bool(condition)} was {rows['All births', ''][-1]:.1f} per 1,000 ({report.refer_to('risks')}).",
        f"Survival curves are shown by {join_words(tests)}." if tests else "",
        heading="Survival",
    )


def show_hazard_ratios(report: Report, study: Study, ratios: EffectTable) -> bool:
    """Show the hazard ratios with their forest plot, and return whether the deaths support the model."""
    survival_sections.show_hazard_ratios(report, ratios, study.labels)
    write_effect_results(report, ratios, "hazard ratio", study.outcome_name, "hazard_ratios", "hazard_curves")
    report.write_results(describe_largest_contrasts(ratios, "hazard ratio"))
    if ratios.imputations:
        write_imputation_methods(report, ratios.imputations, study.unit_name, "For the hazard ratios")
        show_imputation(report, ratios.imputations, ratios, study.unit_name)
    report.write_results(heading="Proportional hazards")
    record_hazard_ratios(report, ratios)
    used, supported = check_death_count(report, ratios, study.analysed.effective_events)
    return used <= supported


def show_frailty_model(report: Report, study: Study, ratios: EffectTable, frailty: str | None) -> FrailtyFit | None:
    """Fit and show the adjusted model with a shared frailty for each `frailty`, if there are enough of them."""
    report.results(frailty_variance=Estimate(float("nan")))
    report.estimate("frailty_variance", float("nan"), "Frailty variance")
    if not frailty:
        return None
    groups = study.complete_cases.table[frailty]
    if groups.hasnans:
        raise InputError("A `frailty` for mothers needs caseid, or v001, v002 and v003, in every file.")
    if not MIN_GROUPS <= groups.nunique() < len(groups):
        report.say(f"No frailty model exists: it needs {MIN_GROUPS} {frailty}s, and some with several children.")
        return None
    fit = fit_frailty(
        study.complete_cases, study.plan.covariates, frailty, study.references, study.baselines, pool_rare=True
    )
    report.heading("Shared frailty")
    show_frailty(report, fit, ratios, study.labels)
    report.estimate("median_hazard_ratio", fit.median_hazard_ratio, "Median hazard ratio")
    return fit


def show_surveys_compared(report: Report, study: Study, ratios: EffectTable, across: Across) -> None:
    if ratios.imputations:
        report.methods("Survey-specific hazard ratios were estimated in the complete cases.", heading="Missing data")
    show_survey_comparison(report, across, ratios, "hazard ratio", study.plan.by)


def show_wealth_inequality(report: Report, study: Study) -> Inequality | None:
    sample = study.births.to_sample()
    indices = estimate_inequality(sample, "died")
    show_inequality(report, sample, indices, study.outcome_name, study.unit_name, per=1000)
    return indices.get("All")


def _coarsen_curves(description: Description, interval: AgeInterval) -> dict[str, pd.DataFrame]:
    curves = {name: interval.sample_curve(curve) for name, curve in description.curves.items()}
    # Ages at death are recorded in whole days or months.
    return {
        name: curve.loc[select_reportable_times(curve.index, description.event_times[name], resolution=1).astype(int)]
        for name, curve in curves.items()
    }
