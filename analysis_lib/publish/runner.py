"""Run jobs in parallel, locally or on a Dask cluster, and store each job's output as it finishes."""

import logging
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path

from joblib import Parallel, cpu_count, delayed, parallel_config

from ..errors import InputError, RunError
from ..parameter_types import InputFile, OutputFile
from .directories import check_closed, check_replaceable, describe_backups, is_current, replace_directory
from .execute import RunOutput, execute_job
from .fork_server import IS_FORK_SUPPORTED, start_fork_server
from .job import Job
from .kernel import SINGLE_THREADED_BLAS, Kernel, kill_kernels, start_kernel
from .terminal import ProgressDisplay, console

Failure = InputError | RunError
KernelFactory = Callable[[], AbstractContextManager[Kernel]]
# Python's format: "path:line: Category: message", then the indented source line.
_PYTHON_WARNING = re.compile(r"^.+?:\d+: (?P<category>\w*Warning): (?P<message>.*)", re.MULTILINE)
_DEVELOPER_WARNINGS = ("DeprecationWarning", "FutureWarning")
# papermill logs a failed cell, which the command reports itself.
logging.getLogger("papermill").setLevel(logging.CRITICAL)


def run_jobs(
    jobs: Mapping[Path, Job],
    *,
    reuse: bool = True,
    strict: bool = False,
    keep_going: bool = False,
    scheduler: str | None = None,
    kernel: Kernel | None = None,
) -> dict[Path, Failure]:
    """Write each job's output to its directory. The first failure is raised, unless `keep_going` collects them.

    With `reuse`, an up-to-date directory is skipped. With `strict`, a warning is a failure. A single job may be
    given a `kernel` that is already starting.
    """
    assert kernel is None or len(jobs) == 1
    input_stats = {directory: _stat_inputs(job) for directory, job in jobs.items()}
    fingerprints = {directory: job.compute_fingerprint() for directory, job in jobs.items()}
    pending = {
        directory: job
        for directory, job in jobs.items()
        # A file saved outside the directory may since have been replaced by another run's.
        if not reuse or job.list_files(OutputFile) or not is_current(directory, fingerprints[directory])
    }
    for directory, job in pending.items():
        _check_outputs(directory, job)
    if len(pending) < len(jobs):
        console.print(f"{len(jobs) - len(pending)} of {len(jobs)} up to date")
    failures: dict[Path, Failure] = {}
    if not pending:
        return failures
    with _configure_workers(len(pending), scheduler) as open_kernel, ProgressDisplay(len(pending)) as display:
        on_step = None if scheduler else display.show_step
        calls = (delayed(_try_job)(directory, job, open_kernel, kernel, on_step) for directory, job in pending.items())
        for directory, result, seconds in Parallel(return_as="generator_unordered", batch_size=1)(calls):
            try:
                if not isinstance(result, RunOutput):
                    raise result
                if result.warnings and strict:
                    raise RunError(f"'{directory.name}' gave a warning.", result.warnings)
                # An input modified since its checksum was taken may not be the file that the run read.
                is_unchanged = _stat_inputs(jobs[directory]) == input_stats[directory]
                backups = replace_directory(directory, result.files, fingerprints[directory] if is_unchanged else "")
            except (InputError, RunError) as error:
                if not keep_going:
                    raise
                failures[directory] = error
                display.show_outcome(directory, f"failed. {error}")
            else:
                stale = "" if is_unchanged else ", but its data changed meanwhile: run it again"
                notes = summarise_warnings(result.warnings) + ([describe_backups(backups)] if backups else [])
                display.show_outcome(directory, "\n".join([f"done in {seconds:.0f} s{stale}", *notes]))
    return failures


def summarise_warnings(standard_error: str) -> list[str]:
    """Each distinct warning's message, without its path and source line. `--strict` prints the original."""
    matches = _PYTHON_WARNING.finditer(standard_error)
    messages = (match["message"] for match in matches if match["category"] not in _DEVELOPER_WARNINGS)
    return [f"Note from a library: {message}" for message in dict.fromkeys(messages)]


def _check_outputs(directory: Path, job: Job) -> None:
    check_replaceable(directory)
    for file in job.list_files(OutputFile):
        if file.resolve().is_relative_to(directory):
            raise InputError(f"Save '{file.name}' outside '{directory.name}', which must hold no rows of data.")
        check_closed(file)


def _stat_inputs(job: Job) -> list[tuple[int, ...]]:
    """File metadata that changes with any edit of an input, even one that is reverted."""
    stats = [file.stat() for file in job.list_files(InputFile) if file.exists()]
    return [(stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for stat in stats]


def _try_job(
    directory: Path,
    job: Job,
    open_kernel: KernelFactory,
    kernel: Kernel | None,
    on_step: Callable[[Path, str], None] | None,
) -> tuple[Path, RunOutput | Failure, float]:
    started = time.monotonic()
    result: RunOutput | Failure
    try:
        with nullcontext(kernel) if kernel else open_kernel() as running_kernel:
            result = execute_job(job, running_kernel, partial(on_step, directory) if on_step else None)
    except (InputError, RunError) as error:
        result = error
    return directory, result, time.monotonic() - started


@contextmanager
def _configure_workers(job_count: int, scheduler: str | None) -> Iterator[KernelFactory]:
    """Select joblib's backend, and yield the function that starts a job's kernel with its share of the cores."""
    if scheduler:
        with _connect_scheduler(scheduler), parallel_config("dask", n_jobs=-1):
            yield partial(start_kernel, 1)
        return
    worker_count = min(job_count, cpu_count())
    should_fork = IS_FORK_SUPPORTED and job_count > worker_count
    with start_fork_server(SINGLE_THREADED_BLAS) if should_fork else nullcontext() as fork_server:
        try:
            # Threads suffice, since each only waits for its kernel.
            with parallel_config("threading", n_jobs=worker_count):
                yield partial(start_kernel, cpu_count() // worker_count, fork_server)
        finally:
            kill_kernels()


def _connect_scheduler(scheduler: str) -> AbstractContextManager:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("`--scheduler` needs Dask. Install the package with its `cluster` extra.") from None
    try:
        return Client(scheduler, timeout=10)
    except OSError, ValueError:
        raise InputError(f"No Dask scheduler answers at '{scheduler}'. Check the address.") from None
