"""The table of null, individual, community and full random-intercept models."""

import numpy as np
import pandas as pd

from ...evaluate.estimate import NOT_ESTIMABLE, Estimate, format_statistic
from ...regression import MultilevelResults
from ...report import Report, cite
from ...report.effects import format_effect_cells
from ...report.formatting import decapitalise_label, format_percent, join_words
from .analysis import Determinants, MultilevelModels
from .surveys import IndicatorData

_EFFECT_COLUMNS = ["model", "variable", "level", "estimate", "low", "high", "p"]
# Below this variance in the null model, a proportional change is meaningless.
_MIN_NULL_VARIANCE = 1e-4


def show_multilevel_models(
    report: Report, data: IndicatorData, determinants: Determinants, models: MultilevelModels | None
) -> None:
    """Show the models side by side, add them to `effects.csv`, and write the Methods and Results on them."""
    null = models.fits["Null"] if models else None
    report.results(
        cluster_variance=null and null.variance,
        icc=null and null.icc,
        median_odds_ratio=null and null.median_odds_ratio,
    )
    if models is None:
        report.say("No multilevel model was fitted: it needs `multilevel`, and several clusters of several records.")
        return
    statistics = pd.DataFrame.from_dict(
        {name: _compute_statistics(fit, models.fits["Null"]) for name, fit in models.fits.items()}, orient="index"
    )
    report.table(
        pd.concat([_format_fixed_effects(data, models), _format_statistics(statistics)])[list(models.fits)].fillna(""),
        "multilevel",
        f"Unweighted random-intercept logistic models for {data.outcome_name}.",
        "ratio",
        notes=[
            f"Covariate rows give cluster-specific odds ratios (95% CI); n = {models.fits['Null'].nobs:,} in every "
            "model. The models ignore the sampling weights and strata, so they describe the sample, and the "
            "design-based estimates describe the population.",
            "Every model includes a fixed effect for each survey." * data.is_pooled,
            *(f"{name} model: {fit.failure}." for name, fit in models.fits.items() if fit.failure),
            "AIC, Akaike information criterion; CI, confidence interval; ICC, intraclass correlation coefficient; "
            "PCV, proportional change in variance from the null model.",
        ],
    )
    report.csv(statistics.rename_axis("model"), "multilevel_variance")
    rows = [
        table[~table["is_reference"]].assign(model=f"multilevel {name.lower()}")
        for name, table in models.tables.items()
    ]
    if rows:
        report.csv(pd.concat([determinants.effects.to_long(), *rows], ignore_index=True)[_EFFECT_COLUMNS], "effects")
    _write_methods(report, data, models)
    _write_results(report, models, statistics)


def describe_clustering(null: MultilevelResults) -> str:
    if null.failure:
        return "The between-cluster variance could not be estimated."
    return (
        f"In the null multilevel model, {null.icc:.1%} of the variance lay between clusters (median odds ratio "
        f"{null.median_odds_ratio:.2f})."
    )


def _compute_statistics(fit: MultilevelResults, null: MultilevelResults) -> dict[str, float]:
    return {
        "variance": fit.variance,
        "low": fit.variance_estimate.low,
        "high": fit.variance_estimate.high,
        "icc": fit.icc,
        "median_odds_ratio": fit.median_odds_ratio,
        "proportional_change": 1 - fit.variance / null.variance if null.variance > _MIN_NULL_VARIANCE else np.nan,
        "log_likelihood": fit.log_likelihood,
        "aic": fit.aic,
    }


def _format_fixed_effects(data: IndicatorData, models: MultilevelModels) -> pd.DataFrame:
    cells = {
        name: dict(zip(zip(table["variable"], table["level"], strict=True), format_effect_cells(table), strict=True))
        for name, table in models.tables.items()
    }
    terms = [term for name in models.individual + models.community for term in cells["Full"] if term[0] == name]
    labels = [[data.pooled.codebook.label(name) for name, _ in terms], [level for _, level in terms]]
    return pd.DataFrame(
        {name: [by_term.get(term, "") for term in terms] for name, by_term in cells.items()},
        pd.MultiIndex.from_arrays(labels, names=["Variable", "Level"]),
    )


def _format_statistics(statistics: pd.DataFrame) -> pd.DataFrame:
    def format_column(name: str, spec: str) -> list[str]:
        return [format_statistic(value, spec) if np.isfinite(value) else NOT_ESTIMABLE for value in statistics[name]]

    variances = [Estimate(*row).in_table(".3f") for row in statistics[["variance", "low", "high"]].to_numpy()]
    rows = {
        ("Random intercept", "Variance (95% CI)"): variances,
        ("Random intercept", "ICC"): format_column("icc", ".1%"),
        ("Random intercept", "Median odds ratio"): format_column("median_odds_ratio", ".2f"),
        ("Random intercept", "PCV"): ["reference", *format_column("proportional_change", ".1%")[1:]],
        ("Model fit", "Log likelihood"): format_column("log_likelihood", ",.1f"),
        ("Model fit", "AIC"): format_column("aic", ",.1f"),
    }
    return pd.DataFrame(rows.values(), pd.MultiIndex.from_tuples(rows, names=["Variable", "Level"]), statistics.index)


def _write_methods(report: Report, data: IndicatorData, models: MultilevelModels) -> None:
    sequence = "We fitted a null model" + (" and a full model with all the covariates." if data.covariates else ".")
    if "Community" in models.fits:
        community = join_words(decapitalise_label(data.pooled.codebook.label(name)) for name in models.community)
        sequence = (
            "We fitted a null model, a community model with the covariates that were constant within clusters "
            f"({community}), an individual model with the other covariates, and a full model."
        )
    report.methods(
        "Variation between clusters was described by two-level logistic regression with a normal random",
        "intercept, fitted by maximum likelihood with 25-point adaptive Gauss-Hermite quadrature",
        f"{cite('pinheiro1995')}. These models were unweighted. {sequence} The between-cluster variance was summarised",
        "by the latent-variable intraclass correlation coefficient (ICC) and the median odds ratio",
        f"{cite('merlo2006')}.",
        "Models were compared by the Akaike information criterion (AIC)." if data.covariates else "",
    )


def _write_results(report: Report, models: MultilevelModels, statistics: pd.DataFrame) -> None:
    null = models.fits["Null"]
    label = report.refer_to("multilevel")
    if null.failure:
        sentences = [f"The between-cluster variance could not be estimated ({label})."]
    else:
        sentences = [
            f"In the null model ({label}), the between-cluster variance was {null.variance_estimate:.3f},",
            f"corresponding to an ICC of {null.icc:.1%} and a median odds ratio of {null.median_odds_ratio:.2f}.",
        ]
    if "Full" in statistics.index and np.isfinite(change := statistics.loc["Full", "proportional_change"]):
        direction = "lower" if change >= 0 else "higher"
        sentences.append(
            f"In the full model the variance was {format_percent(abs(change))} {direction}, and the ICC was "
            f"{models.fits['Full'].icc:.1%}. The AIC was {models.fits['Full'].aic:,.1f}, against {null.aic:,.1f} in "
            "the null model."
        )
    report.write_results(*sentences, heading="Variation between clusters")
