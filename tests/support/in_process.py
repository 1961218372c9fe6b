"""Execute notebooks in the test process, which has already imported the libraries that a new kernel would load."""

import io
import logging
import os
import tempfile
import traceback
import warnings
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from matplotlib import pyplot
from matplotlib.figure import Figure
from nbformat.v4 import new_output
from papermill.engines import Engine, papermill_engines

from analysis_lib import rendering
from analysis_lib.errors import InputError


@dataclass
class FakeKernel:
    """The attributes of `Kernel` that `execute_job` uses."""

    directory: Path
    results_directory: Path
    progress_file: Path

    def set_environment_variable(self, name, value):
        os.environ[name] = value


@contextmanager
def start_fake_kernel(core_count=None, fork_server=None):
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        kernel = FakeKernel(directory, directory / "results", directory / "progress")
        kernel.results_directory.mkdir()
        with patch.dict(os.environ, COMPENDIUM_RESULTS=str(kernel.results_directory)):
            yield kernel


@contextmanager
def capture_stderr():
    """Yield a buffer of what a kernel would write to standard error, including warnings and log records."""
    buffer = io.StringIO()
    handler = logging.StreamHandler(buffer)
    handler.setLevel(logging.WARNING)
    with (
        warnings.catch_warnings(),
        redirect_stderr(buffer),
        patch.object(logging.root, "handlers", [handler]),
    ):
        # IPython's filters replace those of pytest.
        warnings.resetwarnings()
        for category in (DeprecationWarning, PendingDeprecationWarning, ImportWarning, ResourceWarning):
            warnings.simplefilter("ignore", category)
        warnings.filterwarnings("default", category=DeprecationWarning, module="__main__")
        warnings.showwarning = lambda *details: buffer.write(warnings.formatwarning(*details[:4]))
        yield buffer


def execute_cell(cell, namespace):
    """Store what a `Report` displays, standard error and any exception in `cell.outputs`. Return True on success."""

    def append_display(bundle, **_):
        cell.outputs.append(new_output("display_data", bundle))

    try:
        with (
            patch("analysis_lib.report.record.display", append_display),
            redirect_stdout(io.StringIO()),
            capture_stderr() as stderr,
        ):
            exec(cell.source, namespace)
    except Exception as error:
        lines = error._render_traceback_() if isinstance(error, InputError) else traceback.format_exception(error)
        cell.outputs.append(new_output("error", ename=type(error).__name__, evalue=str(error), traceback=lines))
        return False
    finally:
        pyplot.close("all")
    if stderr.getvalue():
        cell.outputs.append(new_output("stream", name="stderr", text=stderr.getvalue()))
    return True


class InProcessEngine(Engine):
    @classmethod
    def execute_managed_notebook(cls, nb_man, kernel_name, km, on_notebook_start, **options):
        on_notebook_start(nb_man.nb)
        namespace = {"__name__": "__main__"}
        with chdir(km.directory):
            for cell in nb_man.nb.cells:
                if cell.cell_type == "code" and not execute_cell(cell, namespace):
                    break


@contextmanager
def execute_in_process():
    """Replace the kernel and papermill's engine, for one job at a time. A cell's own value or plot is discarded."""
    with (
        patch("analysis_lib.publish.kernel.start_kernel", start_fake_kernel),
        patch("analysis_lib.publish.runner.start_kernel", start_fake_kernel),
        patch.object(papermill_engines, "get_engine", lambda name=None: InProcessEngine),
    ):
        yield


@contextmanager
def skip_figure_rendering():
    """Figures are still built, but each is saved as a blank image, without layout or rasterisation."""
    save_figure = Figure.savefig

    def save_blank_figure(figure, *arguments, **options):
        save_figure(Figure(figsize=(0.1, 0.1)), *arguments, **options)

    blank_png = rendering.render_png(Figure(figsize=(0.1, 0.1)))
    with (
        patch.object(Figure, "savefig", save_blank_figure),
        patch.object(Figure, "tight_layout"),
        patch.object(rendering, "render_png", return_value=blank_png),
    ):
        yield
