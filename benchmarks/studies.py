"""Time and memory of each study on a reader's file: through each interface, and at ten times the size.

`python benchmarks/studies.py [STUDY]...`. The files are made with a seed that nothing was tuned on.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from analysis_lib.data import open_source, own_settings, write_table
from analysis_lib.publish.export import export_notebooks
from analysis_lib.publish.job import Job, get_tags

SEED = 4711
ROWS = {"hepatitis": 155, "preprocessing": 418, "kdhs": 20_964, "rta": 55_279, "mental-health": 173_498}
BIN = Path(sys.executable).parent


def simulate_clinical_table(rows):
    """Ten correlated measurements and eight yes/no signs, with 6% of values missing."""
    rng = np.random.default_rng(SEED)
    illness = rng.normal(size=(rows, 1))
    tests = pd.DataFrame((0.6 * illness + rng.normal(size=(rows, 10))).round(2)).add_prefix("test")
    signs = pd.DataFrame(np.where(illness + rng.normal(size=(rows, 8)) > 0.5, "yes", "no")).add_prefix("sign")
    table = pd.concat([tests, signs], axis=1).mask(rng.random((rows, 18)) < 0.06)
    return table.assign(died=(illness[:, 0] + rng.normal(size=rows) > 1.1).astype(int))


def write_input(study, rows, directory):
    path = directory / f"{study}-{rows}.{'parquet' if study == 'kdhs' else 'csv'}"
    settings = own_settings(study)
    if "file" in settings:
        write_table(simulate_clinical_table(rows), path)
        return {"data": str(path), "outcome": "died"}
    write_table(open_source(None, study, rows=rows, seed=SEED).table, path)
    return {"data": str(path), **settings.get("cohort", {})}


def build_commands(study, parameters, directory):
    (directory / "p.yml").write_text(json.dumps(parameters))
    job = Job.from_parameters(study, parameters)
    assignments = "".join(f"\n{name} = {value!r}" for name, value in job.parameters.items())
    cells = [cell for cell in job.build_notebook().cells if cell.cell_type == "code"]
    (directory / "script.py").write_text(
        "\n".join(cell.source + assignments * ("parameters" in get_tags(cell)) for cell in cells)
    )
    return {
        "command": [BIN / "compendium", "run", study, "-f", "p.yml"],
        "papermill": [BIN / "papermill", f"notebooks/{study}.ipynb", "out.ipynb", "-f", "p.yml"],
        "library": [sys.executable, "script.py"],
    }


def measure_command(command, directory=None, log_file=None):
    """Seconds, and the peak memory in GB of the process and its kernels together. `log_file` keeps stderr."""
    started, peak = time.perf_counter(), 0
    with log_file.open("w+") if log_file else tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(command, cwd=directory, stdout=subprocess.DEVNULL, stderr=log)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
            time.sleep(0.1)
        log.seek(0)
        assert not process.returncode, log.read()[-2000:]
    return time.perf_counter() - started, peak / 1e9


def time_study(study, directory):
    row_count, large_row_count = ROWS[study], 10 * ROWS[study]
    commands = build_commands(study, write_input(study, row_count, directory), directory)
    (command, memory), (papermill, _), (library, _) = (measure_command(each, directory) for each in commands.values())
    large_seconds, large_memory = measure_command(
        build_commands(study, write_input(study, large_row_count, directory), directory)["command"], directory
    )
    times = (
        f"{command:.0f} s, {memory:.1f} GB | {papermill:.0f} s | {library:.0f} s | "
        f"{large_seconds:.0f} s, {large_memory:.1f} GB"
    )
    print(f"| `{study}` | {row_count:,} | {times} |", flush=True)


if __name__ == "__main__":
    os.environ["PATH"] = f"{BIN}{os.pathsep}{os.environ['PATH']}"
    print("| Study | Rows | Command | papermill | Library | Command, ten times the rows |\n|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        export_notebooks(Path(scratch, "notebooks"), student=False)
        for name in sys.argv[1:] or ROWS:
            time_study(name, Path(scratch))
