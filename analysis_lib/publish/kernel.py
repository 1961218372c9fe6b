"""Start and stop a notebook's kernel. This module imports little, so that a command can start the kernel first."""

import logging
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from jupyter_client import AsyncKernelClient, AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_core.utils import ensure_event_loop, run_sync

from .fork_server import ForkProvisioner, ForkServer

# Matrix products round differently on several threads, and results must not depend on the core count.
SINGLE_THREADED_BLAS = {"OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
_KERNEL_OPTIONS = [
    "--IPKernelApp.exec_lines=__import__('analysis_lib.publish.preload').publish.preload.prepare_kernel()",
    "--HistoryManager.enabled=False",
]
# A killed kernel leaves a failed asyncio task, whose traceback is of no use to the user.
logging.getLogger("asyncio").setLevel(logging.CRITICAL)


class Kernel(AsyncKernelManager):
    """A kernel with a temporary working directory. It keeps its client, whose sockets nbclient leaves open."""

    directory: Path
    last_client: AsyncKernelClient | None = None

    @property
    def results_directory(self) -> Path:
        return self.directory / "results"

    @property
    def progress_file(self) -> Path:
        return self.directory / "progress"

    def client(self, **options: Any) -> Any:
        self.last_client = super().client(**options)
        return self.last_client

    def set_environment_variable(self, name: str, value: str) -> None:
        """Queue the assignment ahead of the next cell. The client must be connected."""
        assert self.last_client
        self.last_client.execute(f"__import__('os').environ[{name!r}] = {value!r}", silent=True)


_running_kernels: set[Kernel] = set()


@contextmanager
def start_kernel(core_count: int | None = None, fork_server: ForkServer | None = None) -> Iterator[Kernel]:
    """Launch this environment's Python, whatever other kernel has the same name, and do not wait for it.

    The notebook may use `core_count` cores, by default all. A `fork_server` saves the time of most imports.
    """
    with tempfile.TemporaryDirectory(prefix="compendium-") as directory:
        kernel = Kernel(
            kernel_name="python3",
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
            connection_file=str(Path(directory, "kernel.json")),
            transport_encryption="auto",
        )
        kernel.directory = Path(directory)
        kernel.results_directory.mkdir()
        kernel.progress_file.touch()
        assert kernel.kernel_spec
        kernel.kernel_spec.argv[0] = sys.executable
        kernel.kernel_spec.argv += _KERNEL_OPTIONS
        kernel.kernel_spec.env = {
            "COMPENDIUM_RESULTS": str(kernel.results_directory),
            "COMPENDIUM_PROGRESS": str(kernel.progress_file),
            "IPYTHONDIR": directory,
            **({"LOKY_MAX_CPU_COUNT": str(core_count)} if core_count else {}),
            **SINGLE_THREADED_BLAS,
        }
        if fork_server:
            kernel.provisioner = provisioner = ForkProvisioner(kernel_spec=kernel.kernel_spec, parent=kernel)
            provisioner.server = fork_server
        # ZeroMQ needs a selector loop, which is not the default on Windows.
        ensure_event_loop(prefer_selector_loop=True)
        _running_kernels.add(kernel)
        try:
            run_sync(kernel.start_kernel)(cwd=directory)
            yield kernel
        finally:
            if kernel.last_client:
                kernel.last_client.stop_channels()
            if kernel.has_kernel:
                run_sync(kernel.shutdown_kernel)(now=True)
            _running_kernels.remove(kernel)


def kill_kernels() -> None:
    """Kernels have their own process group, so an interrupt at the terminal does not reach them."""
    for kernel in list(_running_kernels):
        with suppress(ProcessLookupError, AttributeError, TypeError):
            os.kill(kernel.provisioner.pid, getattr(signal, "SIGKILL", signal.SIGTERM))  # type: ignore[union-attr]
        # The kernel's thread may exit before its own cleanup, and the directory holds partial results.
        shutil.rmtree(kernel.directory, ignore_errors=True)
