import gc
import json
import os
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import matplotlib
import pytest
from filelock import FileLock
from in_process import execute_in_process, skip_figure_rendering
from threadpoolctl import threadpool_limits

from analysis_lib.parameter_types import InputFile
from analysis_lib.publish.job import Job, read_declared_parameters
from analysis_lib.publish.parameters import validate_parameters
from analysis_lib.publish.runner import run_jobs

# These send Unix signals and set Unix limits.
collect_ignore = ["publish/test_run.py", "data/io/test_limits.py"] if sys.platform == "win32" else []
# Tests run in parallel, and idle threads of these libraries spin on the core that another test needs.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
matplotlib.use("agg")
# As in the command and the kernel: the default threshold slows imports.
gc.set_threshold(100_000)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark notebook runs in a kernel or on real data as slow. Keep each module's fixtures on one xdist worker."""
    for item in items:
        if "run_study_in_kernel" in item.fixturenames or {"run_study", "shared_data"} <= set(item.fixturenames):
            item.add_marker(pytest.mark.slow)
        scopes = {definitions[-1].scope for definitions in item._fixtureinfo.name2fixturedefs.values()}
        if "module" in scopes and not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(item.module.__name__))


def pytest_collection_finish():
    # NumPy was imported before OPENBLAS_NUM_THREADS was set.
    threadpool_limits(1, "blas")
    # Otherwise each full garbage collection traverses the imported libraries and the collected tests.
    gc.freeze()


@pytest.fixture(scope="session")
def shared_data():
    """The directory of real files that cannot be shipped."""
    directory = os.environ.get("COMPENDIUM_TEST_DATA")
    if not directory:
        pytest.skip("COMPENDIUM_TEST_DATA is unset")
    return Path(directory).resolve()


@pytest.fixture
def nhanes(shared_data):
    """The parameters that read the NHANES extract, with its codes for "refused" and "don't know"."""
    codes = dict.fromkeys(["DLQ130", "DLQ170", "HIQ011", "HIQ210", "SMQ020"], (7, 9))
    codes |= {"DMDMARTL": (77, 99), "SMD030": (777, 999), "OCQ180": (77777, 99999)}
    return {"data": shared_data / "nhanes_adults.csv.gz", "missing_codes": codes}


@pytest.fixture
def blank_figures():
    """For a test that writes a `Report` and reads none of its images."""
    with skip_figure_rendering():
        yield


@pytest.fixture(scope="session")
def session_directory(tmp_path_factory):
    """A temporary directory that all xdist workers share."""
    directory = tmp_path_factory.getbasetemp()
    return directory.parent if "PYTEST_XDIST_WORKER" in os.environ else directory


def run_job(study, quick, parameters, cache_directory, tmp_path_factory):
    """Run a study with warnings as errors. A run with no input file is cached in `cache_directory`."""
    given = {name: str(value) if isinstance(value, Path) else value for name, value in parameters.items()}
    job = Job.from_parameters(study, validate_parameters(read_declared_parameters(study), given, Path.cwd()), quick)
    if job.list_files(InputFile):
        directory = tmp_path_factory.mktemp(study) / "out"
    else:
        directory = cache_directory / job.compute_fingerprint()
    with FileLock(f"{directory}.lock"):
        run_jobs({directory: job}, strict=True)
    results = json.loads((directory / "results.json").read_text())
    # A base64 image contains any short string by chance.
    report = re.sub(r"base64,[^\"]+", "", (directory / "report.html").read_text("utf-8"))
    return SimpleNamespace(folder=directory, results=results, report=report)


@pytest.fixture(scope="session")
def run_study(session_directory, tmp_path_factory):
    """Run a study in this process, with blank figures. A warning from the notebook fails the test."""

    def run(study, quick=True, **parameters):
        with execute_in_process(), skip_figure_rendering():
            return run_job(study, quick, parameters, session_directory / "in-process", tmp_path_factory)

    return run


@pytest.fixture(scope="session")
def run_study_in_kernel(session_directory, tmp_path_factory):
    """Run a study in a new kernel, with its figures. It is several times slower than `run_study`."""

    def run(study, quick=True, **parameters):
        return run_job(study, quick, parameters, session_directory / "kernel", tmp_path_factory)

    return run
