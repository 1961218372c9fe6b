"""Execute a job in a fresh kernel, and return its output files."""

import json
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import nbformat
import papermill
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from papermill.translators import PythonTranslator

from ..errors import InputError, RunError
from .cells import remove_book_links, remove_cell_values
from .directories import Files, read_files
from .job import Job, get_tags, read_declared_parameters
from .kernel import Kernel
from .one_file import render_report
from .parameters import format_parameters_cell

RESULTS_FORMAT = 1
_POLL_INTERVAL_SECONDS = 0.5
StepCallback = Callable[[str], None]


@dataclass(frozen=True)
class RunOutput:
    files: Files
    warnings: str
    """The notebook's standard error. It may hold local paths, so it is kept out of the files."""


def execute_job(job: Job, kernel: Kernel, on_step: StepCallback | None = None) -> RunOutput:
    with _watch_progress(kernel.progress_file, on_step):
        executed = _run_papermill(job, kernel, on_step)
    files = read_files(kernel.results_directory)
    if "results.json" not in files:
        raise RunError(f"'{job.study}' recorded nothing: its last cell must call `report.close()`.")
    warnings = _remove_private_details(executed, job)
    header = {
        "format": RESULTS_FORMAT,
        "study": job.study,
        "quick": job.quick,
        "parameters": job.get_public_parameters(),
    }
    files["results.json"] = json.dumps(header | json.loads(files["results.json"]), indent=1).encode()
    files["report.html"] = render_report(executed, job, json.loads(files["results.json"])).encode()
    files["notebook.ipynb"] = nbformat.writes(remove_book_links(remove_cell_values(executed, job))).encode()
    return RunOutput(files, warnings)


@contextmanager
def _watch_progress(progress_file: Path, on_step: StepCallback | None) -> Iterator[None]:
    """Call `on_step` with each message that the notebook writes through `analysis_lib.progress`."""
    finished = threading.Event()

    def poll_progress() -> None:
        last_message = ""
        while on_step and not finished.wait(_POLL_INTERVAL_SECONDS):
            with suppress(OSError):
                message = progress_file.read_text(encoding="utf-8", errors="ignore")
                if message and message != last_message:
                    on_step(message)
                    last_message = message

    watcher = threading.Thread(target=poll_progress, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()


def _run_papermill(job: Job, kernel: Kernel, on_step: StepCallback | None) -> NotebookNode:
    notebook = job.build_notebook()
    for cell in notebook.cells:
        if "parameters" in get_tags(cell):
            cell.source = format_parameters_cell(read_declared_parameters(job.study))

    def request_outputs(notebook: NotebookNode) -> None:
        kernel.set_environment_variable("COMPENDIUM_FIGURE_FORMATS", " ".join(job.figure_formats))
        if job.has_user_data:
            title = notebook.cells[0].source.splitlines()[0].lstrip("# ")
            kernel.set_environment_variable("COMPENDIUM_MANUSCRIPT", title)

    def report_heading(cell: NotebookNode, cell_index: int) -> None:
        headings = cell.cell_type == "markdown" and re.findall(r"^#{2,3} (.+)", cell.source, re.MULTILINE)
        if headings and on_step:
            on_step(headings[-1])

    try:
        return papermill.execute_notebook(
            notebook,
            None,
            parameters=job.parameters,
            progress_bar=False,
            request_save_on_cell_execute=False,
            km=kernel,
            on_notebook_start=request_outputs,
            on_cell_start=report_heading,
            start_timeout=300,
            iopub_timeout=60,
        )
    except papermill.PapermillExecutionError as error:
        # `ename` is that of the subclass, whereas every InputError renders its traceback alike.
        if "".join(error.traceback).startswith("InputError: "):
            raise InputError(error.evalue) from None
        is_system_error = error.ename in ("OSError", "PermissionError", "MemoryError")
        details = "" if is_system_error else re.sub(r"\x1b\[[\d;]*m", "", "\n".join(error.traceback))
        raise RunError(f"A cell of '{job.study}' failed with {error.ename}: {error.evalue}", details) from None
    except DeadKernelError:
        raise RunError(f"The kernel of '{job.study}' died, most likely because memory ran out.") from None


def _remove_private_details(notebook: NotebookNode, job: Job) -> str:
    """Remove local paths, timings and standard error from `notebook`, and return the standard error."""
    warnings = []
    notebook.metadata.pop("papermill")
    for cell in notebook.cells:
        cell.metadata = {"tags": get_tags(cell)}
        if "injected-parameters" in get_tags(cell):
            cell.id = "injected"
            cell.source = PythonTranslator.codify(job.get_public_parameters())
        if cell.cell_type == "code":
            warnings += [output.text for output in cell.outputs if output.get("name") == "stderr"]
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    return "".join(warnings)
