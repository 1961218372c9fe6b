"""Wall time on a table of 500 rows by 13, through the command, plain papermill and the library.

`python benchmarks/small_tables.py [NOTEBOOK]...`. Times are in units, so that machines can be compared: a unit is the
time that Python takes to import pandas, scikit-learn's linear models and pyplot. Nothing was tuned on this table.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from analysis_lib.publish.export import export_notebooks
from analysis_lib.publish.job import Job, get_tags

SEED = 8128
ROW_COUNT = 500
BIN = Path(sys.executable).parent
UNIT_COMMAND = [sys.executable, "-c", "import pandas, sklearn.linear_model, matplotlib.pyplot"]
MODEL_FILE = "results/predict/model.json"
BINARY = {"data": "binary.csv", "outcome": "readmitted"}
CONFOUNDERS = ["age", "weight", "pulse", "sodium", "urea", "albumin", "sex", "anaemia", "dementia", "ward", "frailty"]
PARAMETERS = {
    "predict": BINARY,
    "hepatitis": BINARY,
    "rta": BINARY,
    "mental-health": BINARY,
    "preprocessing": BINARY,
    "association": BINARY | {"exposure": "lives_alone", "confounders": CONFOUNDERS},
    "survival": BINARY | {"data": "times.csv", "time": "years", "horizon": 2},
    "validate": BINARY | {"model_file": MODEL_FILE},
}


def write_tables(directory):
    """Six numeric and six categorical predictors, three of them incomplete. `times.csv` has a time in place of one."""
    rng = np.random.default_rng(SEED)
    severity = rng.normal(size=ROW_COUNT)

    def measure(mean, standard_deviation, decimals=0):
        return (mean + standard_deviation * (0.45 * severity + 0.9 * rng.normal(size=ROW_COUNT))).round(decimals)

    table = pd.DataFrame(
        {
            "age": measure(72, 9),
            "weight": measure(76, -13, 1),
            "pulse": measure(82, 14),
            "sodium": measure(138, -3.5),
            "urea": np.exp(measure(1.9, 0.4, 3)).round(1),
            "albumin": measure(37, -4.5, 1),
            "sex": rng.choice(["female", "male"], ROW_COUNT),
            "anaemia": np.where(measure(0, 1, 2) > 0.6, "yes", "no"),
            "dementia": np.where(measure(0, 1, 2) > 1.0, "yes", "no"),
            "lives_alone": rng.choice(["no", "yes"], ROW_COUNT, p=[0.65, 0.35]),
            "ward": rng.choice(["cardiology", "geriatrics", "respiratory", "surgery"], ROW_COUNT),
            "frailty": np.array(["fit", "mild", "severe"])[np.digitize(measure(0, 1, 2), [-0.3, 0.8])],
        }
    )
    log_odds = -1.7 + 0.9 * severity + 0.5 * (table.lives_alone == "yes")
    for name in ("weight", "albumin", "frailty"):
        table[name] = table[name].mask(rng.random(ROW_COUNT) < 0.06)
    readmitted = rng.random(ROW_COUNT) < expit(log_odds)
    table.assign(readmitted=readmitted.astype(int)).to_csv(directory / "binary.csv", index=False)
    event_times = rng.exponential(2 / np.exp(log_odds))
    censoring_times = rng.uniform(1, 5, ROW_COUNT)
    table.drop(columns="pulse").assign(
        years=np.minimum(event_times, censoring_times).round(2).clip(min=0.01),
        readmitted=(event_times < censoring_times).astype(int),
    ).to_csv(directory / "times.csv", index=False)


def build_script(name, quick=False):
    """The notebook's code cells as a script."""
    job = Job.from_parameters(name, PARAMETERS[name], quick)
    assignments = "".join(f"\n{parameter} = {value!r}" for parameter, value in job.parameters.items())
    cells = [cell for cell in job.build_notebook().cells if cell.cell_type == "code"]
    return "\n".join(cell.source + assignments * ("parameters" in get_tags(cell)) for cell in cells)


def measure_seconds(command, directory):
    started = time.perf_counter()
    process = subprocess.run(command, cwd=directory, capture_output=True, text=True)
    assert not process.returncode, process.stderr[-2000:]
    return time.perf_counter() - started


def measure_notebook(name, directory):
    """Seconds through the command, papermill and the library."""
    (directory / "parameters.yml").write_text(json.dumps(PARAMETERS[name]))
    (directory / "script.py").write_text(build_script(name), encoding="utf-8")
    commands = [
        [BIN / "compendium", "run", name, "-f", "parameters.yml"],
        [BIN / "papermill", f"notebooks/{name}.ipynb", "out.ipynb", "-f", "parameters.yml"],
        [sys.executable, "script.py"],
    ]
    return [measure_seconds(command, directory) for command in commands]


def fill_compilation_cache(names, directory):
    """Run quick versions, untimed, so that numba's compilation after installation is left out."""
    scripts = [build_script(name, quick=True) for name in names if name != "validate"]
    (directory / "script.py").write_text("\n".join(scripts), encoding="utf-8")
    measure_seconds([sys.executable, "script.py"], directory)


def run_benchmark(names, directory):
    write_tables(directory)
    export_notebooks(directory / "notebooks", student=False, user_data=True)
    fill_compilation_cache(names, directory)
    unit_seconds = []
    seconds = {}
    for name in names:
        unit_seconds.append(measure_seconds(UNIT_COMMAND, directory))
        seconds[name] = measure_notebook(name, directory)
    apply_commands = [[BIN / "compendium", "apply", MODEL_FILE, "binary.csv", "--out", f"{n}.csv"] for n in range(3)]
    apply_seconds = statistics.median(measure_seconds(command, directory) for command in apply_commands)

    unit = statistics.median(unit_seconds)
    print(
        f"One unit is {unit:.2f} seconds: the median of times from {min(unit_seconds):.2f} to {max(unit_seconds):.2f}."
    )
    print("\n| Work | Command, units | papermill, units | Library, units |\n|---|--:|--:|--:|")
    for name, times in seconds.items():
        print(f"| `{name}` | {' | '.join(f'{each / unit:.1f}' for each in times)} |")
    print(f"| `apply` | {apply_seconds / unit:.2f} | | |")


if __name__ == "__main__":
    os.environ["PATH"] = f"{BIN}{os.pathsep}{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as scratch:
        # `validate` and `apply` read the model that `predict` saves.
        run_benchmark(list(dict.fromkeys(["predict", *(sys.argv[1:] or PARAMETERS)])), Path(scratch))
