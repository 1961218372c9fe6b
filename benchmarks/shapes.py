"""The notebooks on a first run and on awkward tables, through the command, and how the comparison of corrections grows.

`--growth` and `--command` run one half each.
"""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from analysis_lib.classify import compare_corrections


def add_outcome(X, signal, event_rate, rng):
    signal = (signal - signal.mean()) / signal.std()
    return X.assign(y=(rng.random(len(X)) < expit(np.log(event_rate / (1 - event_rate)) + 1.2 * signal)).astype(int))


def simulate_patients(rows, columns=10, event_rate=0.2):
    """Numeric and categorical columns; 3% of the numeric values are missing."""
    rng = np.random.default_rng(rows)
    numbers = rng.normal(50, 10, (rows, columns - columns // 3)).round(1)
    X = pd.DataFrame(np.where(rng.random(numbers.shape) < 0.03, np.nan, numbers)).add_prefix("lab")
    for column in range(columns // 3):
        X[f"category{column}"] = pd.Categorical(rng.choice(list("abcd"), rows))
    return add_outcome(X, numbers[:, :3].sum(axis=1), event_rate, rng)


def simulate_diagnoses(rows, levels, columns=10):
    """Columns of codes, a few of them common and most of them rare."""
    rng = np.random.default_rng(levels)
    probabilities = 1 / np.arange(5, levels + 5)
    codes = rng.choice(levels, (columns, rows), p=probabilities / probabilities.sum())
    names = [f"C{code}" for code in range(levels)]
    X = pd.DataFrame(
        {f"dx{index}": pd.Categorical.from_codes(column_codes, names) for index, column_codes in enumerate(codes)}
    )
    return add_outcome(X, rng.normal(size=levels)[codes[:3]].sum(axis=0), 0.03, rng)


def simulate_survey(rows, columns=24):
    """Answers from 1 to 5, which load on one latent trait."""
    rng = np.random.default_rng(columns)
    trait = rng.normal(size=rows)
    answers = (3 + 0.6 * trait[:, None] + rng.normal(size=(rows, columns))).round().clip(1, 5).astype(int)
    return add_outcome(pd.DataFrame(answers).add_prefix("q"), trait, 0.15, rng)


def simulate_assays(rows, columns):
    rng = np.random.default_rng(columns)
    values = rng.normal(size=(rows, columns))
    y = np.arange(rows) % 5 < 2
    values[y, :20] += 1
    return pd.DataFrame(values.round(3)).add_prefix("gene").assign(y=y.astype(int))


def simulate_free_text(rows, levels):
    return simulate_patients(rows, 6).assign(remark=[f"note {row % levels}" for row in range(rows)])


def measure_run(study, table, *arguments, **environment):
    """Seconds, CPU seconds and the largest process's peak in GB."""
    command = [Path(sys.executable).with_name("compendium"), "run", study, "-p", "data", "table.csv", *arguments]
    with tempfile.TemporaryDirectory() as directory:
        table.to_csv(f"{directory}/table.csv", index=False)
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=directory, stdout=subprocess.DEVNULL, env=os.environ | environment)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{study} failed on a table of {table.shape}.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak / 1e9


def benchmark_command():
    def show(study, shape, seconds, cpu, peak):
        print(f"| `{study}` | {shape} | {seconds:.1f} | {cpu:.1f} | {peak:.1f} GB |", flush=True)

    outcome = "-p", "outcome", "y"
    print("| Notebook | Table | Seconds | CPU seconds | Peak memory |\n|---|---|--:|--:|--:|")
    for study in ("hepatitis", "rta", "mental-health", "preprocessing"):
        with tempfile.TemporaryDirectory() as cache:
            first_run = measure_run(study, simulate_patients(300), *outcome, NUMBA_CACHE_DIR=cache)
        show(study, "300 rows by 10, just after installing", *first_run)
    wide = simulate_assays(60, 20_000)
    runs = [
        ("rta", "100,000 rows, ten columns of 4,000 codes", simulate_diagnoses(100_000, 4000)),
        ("mental-health", "57,000 rows of 24 numeric answers", simulate_survey(57_000)),
        *((study, "60 rows by 20,000", wide) for study in ("hepatitis", "rta", "mental-health", "predict")),
        ("preprocessing", "50,000 rows by 60", simulate_patients(50_000, 60)),
    ]
    for study, shape, table in runs:
        show(study, shape, *measure_run(study, table, *outcome))
    table = simulate_free_text(300_000, 50_000)
    shape = "300,000 rows, and a text column of 50,000 levels"
    show("preprocessing", shape, *measure_run("preprocessing", table, "-p", "allow", "remark"))


def benchmark_scaling():
    series = {
        "Rows, by 10 columns": {rows: simulate_patients(rows) for rows in (2000, 8000, 32_000)},
        "Columns, on 2,000 rows": {columns: simulate_patients(2000, columns) for columns in (10, 40, 160)},
        "Columns, on 60 rows": {columns: simulate_assays(60, columns) for columns in (1250, 5000, 20_000)},
        "Levels in ten columns, on 8,000 rows": {
            levels: simulate_diagnoses(8000, levels) for levels in (250, 1000, 4000)
        },
    }
    print("\n| What grows | Size | CPU seconds | Peak of the arrays |\n|---|--:|--:|--:|")
    warm_up = simulate_patients(3000)
    compare_corrections(warm_up.drop(columns="y"), warm_up.y, 2, n_trees=2)
    for name, tables in series.items():
        for size, table in tables.items():
            X, y = table.drop(columns="y"), table.y
            start = time.process_time()
            compare_corrections(X, y, 3)
            seconds = time.process_time() - start
            # Tracing slows Python down, so memory gets a run of its own. The trees add nothing that is traced.
            tracemalloc.start()
            compare_corrections(X, y, 3, models=["logistic"], corrections=["smote"], recalibrate=False)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            print(f"| {name} | {size:,} | {seconds:.1f} | {peak / 1e6:,.0f} MB |", flush=True)


if __name__ == "__main__":
    if "--growth" not in sys.argv:
        benchmark_command()
    if "--command" not in sys.argv:
        benchmark_scaling()
