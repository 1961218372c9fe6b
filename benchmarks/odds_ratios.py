"""How often the 95% interval of an odds ratio covers the truth, with few groups and with sampling weights.

In groups, each has its own level of risk, and three predictors have no effect: a number that varies within groups,
and a number and a yes/no trait that belong to whole groups. With weights, the rows are independent and the first
predictor's odds ratio is 1.5. "Widened" and "withheld" are the proportions of intervals with that note.
"""

import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import threadpool_limits

from analysis_lib.classify import odds_ratios

STUDIES = 1000
EFFECT = np.log(1.5)


def simulate_clusters(count, unevenness, rng):
    groups = np.arange(count).repeat(np.maximum(5, 50 * rng.lognormal(0, unevenness, count)).astype(int))
    X = pd.DataFrame({"own": rng.normal(size=len(groups)), "amount": rng.normal(size=count)[groups]})
    X["trait"] = rng.permutation(np.arange(count) % 2)[groups]
    y = rng.random(len(groups)) < expit(rng.normal(-1.3, 0.7, count)[groups])
    return odds_ratios(X, y, groups, per_unit=True), [1, 1, 1]


def simulate_weights(log_sd, rng):
    X = pd.DataFrame({"own": rng.normal(size=1000)})
    y = rng.random(1000) < expit(-1.3 + EFFECT * X.own)
    return odds_ratios(X, y, weights=rng.lognormal(0, log_sd, 1000), per_unit=True), [np.exp(EFFECT)]


def simulate_case_control(rng):
    X = pd.DataFrame({"own": rng.normal(size=30_000)})
    y = (rng.random(30_000) < expit(-5 + EFFECT * X.own)).to_numpy()
    drawn = y | (rng.random(30_000) < 0.02)
    weights = np.where(y, 1, 50)[drawn]
    return odds_ratios(X[drawn], y[drawn], weights=weights, per_unit=True), [np.exp(EFFECT)]


def print_coverage(name, study, *settings):
    covered = []
    notes = []
    for seed in range(STUDIES):
        table, truths = study(*settings, np.random.default_rng([2027, seed]))
        if len(table) == 1:  # With too few events for any estimate, one row stands for all the predictors.
            table = table.iloc[[0] * len(truths)]
        pairs = zip(table["Odds ratio"], truths, strict=True)
        covered.append([np.nan if np.isnan(ratio.low) else ratio.low <= truth <= ratio.high for ratio, truth in pairs])
        notes += list(table.Note)
    covered = pd.DataFrame(covered, dtype=float)
    proportions = ["no interval" if np.isnan(proportion) else f"{proportion:.1%}" for proportion in covered.mean()]
    proportions += ["–"] * (3 - len(proportions))
    widened = pd.Series(notes).str.startswith("Interval widened").mean()
    print(f"| {name} | {' | '.join(proportions)} | {widened:.0%} | {covered.isna().mean(axis=None):.0%} |", flush=True)


if __name__ == "__main__":
    print("| Design | A person's number | A group's number | A group's yes/no trait | Widened | Withheld |")
    print("|---|---:|---:|---:|---:|---:|")
    with threadpool_limits(1):
        for count in (2, 4, 6, 8, 12, 20, 50):
            print_coverage(f"{count} groups of 50", simulate_clusters, count, 0)
        for count in (12, 50):
            print_coverage(f"{count} groups of uneven size", simulate_clusters, count, 0.8)
        for standard_deviation in (0.5, 1, 1.5, 2):
            print_coverage(f"Log-normal weights, SD {standard_deviation}", simulate_weights, standard_deviation)
        print_coverage("Case-control weights", simulate_case_control)
