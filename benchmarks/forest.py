"""SurvivalForest beside grf, randomForestSRC, ranger and scikit-survival, on simulated tables.

    python benchmarks/forest.py [--case 0 1 2 3 4] [--seeds N] [--trees N] [--every-tree]

Needs `Rscript` with r-grf, r-randomforestsrc and r-ranger from conda-forge. Every forest has the same threads and
trees, a bootstrap, the square root of the columns at each node and leaves of 15, and ten random cuts where it
offers them. The larger tables get fewer trees so that the peers finish; that counts our fixed costs against us.
From 5,000 rows, scikit-survival grows two trees a thread and its time is scaled up, unless --every-tree is given.
"""

import argparse
import multiprocessing
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import joblib
import numpy as np
import pandas as pd
from sksurv.ensemble import RandomSurvivalForest
from sksurv.util import Surv

from analysis_lib.evaluate.concordance import compute_concordance
from analysis_lib.forest import SurvivalForest

THREADS = joblib.cpu_count()
FIRST_SEED = 101
TIMEOUT_FACTOR = 60  # A peer's importance run times out at this multiple of our run time.


def simulate_survey(rows: int, seed: int, columns: int = 750) -> pd.DataFrame:
    """Simulate a birth survey: correlated low-cardinality columns, 6% deaths, mostly early, and times in months."""
    rng = np.random.default_rng(seed)
    levels = rng.choice([2, 4, 8, 40, 1000], columns, p=[0.5, 0.2, 0.15, 0.1, 0.05])
    shared = rng.normal(size=(25, rows))
    X = {}
    risk = np.zeros(rows)
    for j in range(columns):
        latent = 0.6 * shared[j % 25] + 0.8 * rng.normal(size=rows)
        X[f"x{j}"] = np.floor(levels[j] / (1 + np.exp(rng.normal() - 1.7 * latent)))
        risk += 0.4 * latent * (j < 6)
    death = np.floor(60 * (rng.exponential(size=rows) / (0.05 * np.exp(risk))) ** 4)
    return apply_censoring(pd.DataFrame(X), death, rng.integers(0, 60, rows))


def simulate_codes(rows: int, seed: int, columns: int = 300) -> pd.DataFrame:
    """Simulate independent codes of two to six values and times in months: scikit-survival's best case."""
    rng = np.random.default_rng(seed)
    X = rng.integers(0, rng.integers(2, 7, columns), (rows, columns))
    risk = 0.3 * (X[:, :5] - X[:, :5].mean(axis=0)).sum(axis=1)
    death = np.floor(rng.exponential(150 * np.exp(-risk)))
    return apply_censoring(pd.DataFrame(X).add_prefix("x"), death, rng.integers(0, 60, rows))


def simulate_continuous(rows: int, seed: int, columns: int = 30) -> pd.DataFrame:
    """Simulate untied values and times with 58% events: the worst case for an exact log-rank statistic."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    risk = 0.6 * X[:, 0] + 0.5 * np.abs(X[:, 1]) + 0.4 * X[:, 2] * X[:, 3] - 0.3 * X[:, 4]
    return apply_censoring(pd.DataFrame(X).add_prefix("x"), rng.exponential(np.exp(-risk)), rng.exponential(size=rows))


def apply_censoring(X: pd.DataFrame, death: np.ndarray, censoring: np.ndarray) -> pd.DataFrame:
    return X.assign(time=np.minimum(death, censoring), event=(death <= censoring) * 1)


# (simulator, rows, trees, seeds). On one seed, two forests' concordances differ by about 0.015 by chance.
CASES = [
    (simulate_survey, 500, 1000, 10),
    (simulate_survey, 5000, 100, 10),
    (simulate_survey, 20_000, 30, 5),
    (simulate_codes, 3000, 200, 2),
    (simulate_continuous, 5000, 60, 5),
]


def time_in_python(
    forest: SurvivalForest | RandomSurvivalForest, table: pd.DataFrame, importance: bool = False
) -> dict:
    X, y = table.drop(columns=["time", "event"]), Surv.from_arrays(table.event, table.time)
    start = perf_counter()
    forest.fit(X, y)
    if importance:
        forest.oob_importance()
    return {"seconds": perf_counter() - start, "concordance": getattr(forest, "oob_score_", np.nan)}


def time_in_r(peer: str, file: Path, table: pd.DataFrame, trees: int, seed: int, importance_timeout: float = 0) -> dict:
    arguments = [Path(__file__).with_suffix(".R"), file, peer, trees, THREADS, bool(importance_timeout), seed]
    with subprocess.Popen(["Rscript", *map(str, arguments)], stdout=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        try:
            if process.wait(importance_timeout or None):
                sys.exit(f"{peer} failed.")
        except subprocess.TimeoutExpired:
            process.kill()
            return {"seconds": importance_timeout, "stopped": True}
        seconds = float(process.stdout.read())
    risk = np.genfromtxt(f"{file}.risk")
    has_prediction = ~np.isnan(risk)
    return {
        "seconds": seconds,
        "concordance": compute_concordance(
            table.time[has_prediction], table.event[has_prediction], risk[has_prediction]
        ),
    }


def time_forests(table: pd.DataFrame, trees: int, seed: int, with_importance: bool, every_tree: bool) -> list[dict]:
    """Time each forest once. Ours is short enough to be affected by other processes, so it is the median of three."""
    ours = SurvivalForest(trees, n_jobs=THREADS, random_state=seed)
    reference_trees = trees if every_tree or len(table) < 5000 else min(trees, 2 * THREADS)
    reference = RandomSurvivalForest(
        reference_trees, max_features=int(np.ceil(np.sqrt(table.shape[1] - 2))), min_samples_leaf=15,
        oob_score=reference_trees == trees, low_memory=True, n_jobs=THREADS, random_state=seed,
    )  # fmt: skip

    def time_our_median(importance: bool) -> dict:
        return sorted((time_in_python(ours, table, importance) for _ in range(3)), key=lambda run: run["seconds"])[1]

    runs = {("fit", "ours"): time_our_median(False), ("fit", "scikit-survival"): time_in_python(reference, table)}
    runs["fit", "scikit-survival"]["seconds"] *= trees / reference_trees
    with tempfile.TemporaryDirectory() as directory:
        table.to_csv(file := Path(directory) / "table.csv", index=False)
        for peer in ("grf", "randomForestSRC", "ranger"):
            runs["fit", peer] = time_in_r(peer, file, table, trees, seed)
        if with_importance:
            runs["importance", "ours"] = time_our_median(True)
            for peer in ("randomForestSRC", "ranger"):
                timeout = TIMEOUT_FACTOR * runs["importance", "ours"]["seconds"]
                runs["importance", peer] = time_in_r(peer, file, table, trees, seed, timeout)
    return [{"job": job, "forest": forest, "stopped": False, **run} for (job, forest), run in runs.items()]


def print_rows(title: str, runs: pd.DataFrame) -> None:
    means = runs.groupby(["job", "forest"], sort=False).mean()
    for forest, fit in means.loc["fit"].iterrows():
        cells = [title * (forest == "ours"), forest, f"{fit.concordance:.3f}".replace("nan", "")]
        for job in ("fit", "importance"):
            if (job, forest) in means.index:
                run = means.loc[job, forest]
                over = "over " * bool(means.stopped[job, forest])
                cells += [f"{over}{run.seconds:.3f}", f"{over}{run.seconds / means.seconds[job, 'ours']:.1f}"]
        print("|", " | ".join([*cells, "", ""][:7]), "|", flush=True)


def time_largest_forest() -> None:
    run = time_in_python(
        SurvivalForest(1000, n_jobs=THREADS, random_state=0), simulate_survey(20_000, FIRST_SEED), True
    )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    print(f"1,000 trees on 20,000 x 750, with importance: {run['seconds']:.1f} s, at most {peak:.2f} GB in all.\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", type=int, nargs="*", default=range(len(CASES)))
    parser.add_argument("--seeds", type=int)
    parser.add_argument("--trees", type=int)
    parser.add_argument("--every-tree", action="store_true")
    options = parser.parse_args()
    time_in_python(
        SurvivalForest(10), simulate_continuous(200, 0), importance=True
    )  # Compile the kernels, or load them from the cache.
    process = multiprocessing.get_context("spawn").Process(target=time_largest_forest)  # Isolates peak memory.
    process.start()
    process.join()
    print(f"| Table ({THREADS} threads) | Forest | Concordance | Fit, s | x ours | With importance, s | x ours |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for simulate, rows, trees, n_seeds in (CASES[case] for case in options.case):
        trees = options.trees or trees
        seeds = range(FIRST_SEED, FIRST_SEED + (options.seeds or n_seeds))
        runs = []
        for seed in seeds:
            table = simulate(rows, seed)
            runs += time_forests(table, trees, seed, seed < FIRST_SEED + 2, options.every_tree)
        print_rows(f"{rows:,} x {table.shape[1] - 2}, {trees:,} trees, seeds: {len(seeds)}", pd.DataFrame(runs))
