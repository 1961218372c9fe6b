"""Time and memory of building the book, and each page's time in the first build.

The first build starts without stored runs or compiled code.
"""

import os
import re
import tempfile
from pathlib import Path

from studies import BIN, measure_command

BUILDS = [("build", ", from nothing"), ("build", " again, with nothing changed"), ("build --quick", "")]
FINISHED_RUN = re.compile(r"^\[\d+/\d+\] (\S+): done in (\d+) s", re.MULTILINE)


def get_child_cpu_seconds():
    """The user and system time of all descendants that have exited."""
    times = os.times()
    return times.children_user + times.children_system


def measure_build(arguments, note, directory):
    """Print the build's table row, and return its log."""
    log_file = directory / "build.log"
    initial_cpu_seconds = get_child_cpu_seconds()
    seconds, memory = measure_command([BIN / "compendium", *arguments.split()], directory, log_file)
    cpu_seconds = get_child_cpu_seconds() - initial_cpu_seconds
    print(f"| `{arguments}`{note} | {seconds:.0f} s | {cpu_seconds:.0f} s | {memory:.1f} GB |", flush=True)
    return log_file.read_text()


def print_run_times(log, runs_directory):
    """A sweep's runs are in a subdirectory of `runs_directory`, and are summed under its name."""
    sweep_by_run = {path.parent.name: path.parent.parent.name for path in runs_directory.glob("*/*/results.json")}
    seconds_by_page = {}
    for run, seconds in FINISHED_RUN.findall(log):
        page = f"The sweep `{sweep_by_run[run]}`" if run in sweep_by_run else f"`{run}`"
        seconds_by_page[page] = seconds_by_page.get(page, 0) + int(seconds)
    print("\n| Page, in the first build | Time on one core |\n|---|--:|")
    for page, seconds in sorted(seconds_by_page.items(), key=lambda item: -item[1]):
        print(f"| {page} | {seconds} s |")


if __name__ == "__main__":
    print("| `compendium` | Wall time | CPU time | Peak memory |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        os.environ["NUMBA_CACHE_DIR"] = str(directory / "numba")
        logs = [measure_build(arguments, note, directory) for arguments, note in BUILDS]
        print_run_times(logs[0], directory / "_build" / "runs")
