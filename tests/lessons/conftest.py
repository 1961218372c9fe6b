import warnings
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest
from in_process import skip_figure_rendering
from matplotlib import pyplot

from analysis_lib.publish.job import Job, get_tags, read_declared_parameters
from analysis_lib.publish.parameters import validate_parameters


@pytest.fixture(scope="module")
def run_lesson():
    """Execute a lesson's cells in this process, and return its variables. A warning fails the test."""

    @cache
    def run(name, **parameters):
        study = f"lesson-{name}"
        job = Job.from_parameters(
            study, validate_parameters(read_declared_parameters(study), parameters, Path.cwd()), quick=True
        )
        namespace = {}
        with warnings.catch_warnings(), skip_figure_rendering():
            warnings.simplefilter("error")
            for cell in job.build_notebook().cells:
                if cell.cell_type == "code":
                    exec(cell.source, namespace)
                    pyplot.close("all")
                if "parameters" in get_tags(cell):
                    namespace |= job.parameters
        return SimpleNamespace(**namespace)

    return run
