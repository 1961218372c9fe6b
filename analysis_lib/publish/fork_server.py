"""Fork kernels from one process that has imported the libraries, so that many runs pay for the imports once.

Each run still has a process of its own, which shares no state with another run.
"""

import gc
import os
import runpy
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from multiprocessing.connection import Connection, Pipe
from typing import Any, NamedTuple

from jupyter_client.connect import KernelConnectionInfo
from jupyter_client.provisioning import LocalProvisioner

from ..errors import RunError

# Windows has no fork, and macOS's system libraries are unsafe after one.
IS_FORK_SUPPORTED = sys.platform == "linux"
# `Report.close` cites the statistical packages that are imported, so only those that every run uses may be listed.
_PRELOADED_MODULES = (
    "ipykernel.kernelapp",
    "joblib",
    "matplotlib.pyplot",
    "pandas.io.formats.style",
    "pydantic.main",
    "scipy.stats",
)
_POLL_INTERVAL_SECONDS = 0.05


class LaunchRequest(NamedTuple):
    module: str
    arguments: list[str]
    directory: str
    environment: dict[str, str]


class ForkServer:
    """A thread-safe client of the server process."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._lock = threading.Lock()

    def launch_module(self, request: LaunchRequest) -> ForkedProcess:
        """Do the equivalent of `python -m MODULE ARGUMENTS`, in a new session."""
        return ForkedProcess(self, self._send_request(request))

    def poll_process(self, pid: int) -> int | None:
        return self._send_request(pid)

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def _send_request(self, request: LaunchRequest | int) -> Any:
        try:
            with self._lock:
                self._connection.send(request)
                return self._connection.recv()
        except EOFError, OSError:
            raise RunError("The process that starts the kernels died, most likely because memory ran out.") from None


class ForkedProcess:
    """The part of `subprocess.Popen` that `LocalProvisioner` uses."""

    stdin = stdout = stderr = None

    def __init__(self, server: ForkServer, pid: int) -> None:
        self._server = server
        self.pid = pid
        self.returncode: int | None = None

    def poll(self) -> int | None:
        if self.returncode is None:
            self.returncode = self._server.poll_process(self.pid)
        return self.returncode

    def wait(self) -> int:
        while (returncode := self.poll()) is None:
            time.sleep(_POLL_INTERVAL_SECONDS)
        return returncode

    def send_signal(self, signal_number: int) -> None:
        if self.poll() is None:
            os.kill(self.pid, signal_number)


class ForkProvisioner(LocalProvisioner):
    """Launches a kernel through `server`. The kernel's command must have the form `python -m MODULE ARGUMENTS`."""

    server: ForkServer

    async def launch_kernel(self, cmd: list[str], **options: Any) -> KernelConnectionInfo:
        _, module, *arguments = cmd[cmd.index("-m") :]
        process = self.server.launch_module(LaunchRequest(module, arguments, options["cwd"], options["env"]))
        self.process = process  # type: ignore[assignment]
        self.pid = self.pgid = process.pid
        return self.connection_info


@contextmanager
def start_fork_server(environment: dict[str, str]) -> Iterator[ForkServer]:
    """Start the server without waiting for it. `environment` adds the variables that libraries read on import."""
    client_end, server_end = Pipe()
    with server_end:
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"import {__name__} as server; server.serve_requests({server_end.fileno()})"],
            stdin=subprocess.DEVNULL,
            env=os.environ | environment,
            pass_fds=[server_end.fileno()],
            start_new_session=True,
        )
    server = ForkServer(client_end)
    try:
        yield server
    finally:
        server.close()
        process.wait()


def serve_requests(file_descriptor: int) -> None:
    """Answer a `LaunchRequest` with a process ID, and a process ID with its exit code, until the client disconnects."""
    _preload_modules()
    connection = Connection(file_descriptor)
    running_pids = set()
    while request := _receive_request(connection):
        if isinstance(request, LaunchRequest):
            if not (pid := os.fork()):
                connection.close()
                _run_module(request)
                sys.exit()
            running_pids.add(pid)
            response: int | None = pid
        else:
            exited_pid, status = os.waitpid(request, os.WNOHANG)
            running_pids.discard(exited_pid)
            response = os.waitstatus_to_exitcode(status) if exited_pid else None
        with suppress(OSError):
            connection.send(response)
    for pid in running_pids:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)


def _receive_request(connection: Connection) -> LaunchRequest | int | None:
    try:
        return connection.recv()
    except EOFError, OSError:
        return None


def _preload_modules() -> None:
    # A new kernel sets the first variable and is given the second. Both are read on import.
    os.environ.setdefault("MPLBACKEND", "module://matplotlib_inline.backend_inline")
    os.environ["JPY_PARENT_PID"] = str(os.getpid())
    gc.disable()
    for name in _PRELOADED_MODULES:
        import_module(name)
    # Otherwise each child's garbage collector would traverse, and so copy, the shared objects.
    gc.freeze()
    gc.enable()


def _run_module(request: LaunchRequest) -> None:
    os.setsid()
    os.chdir(request.directory)
    os.environ.update(request.environment)
    # Otherwise every child would continue the same stream. Python reseeds its own generator after a fork.
    import_module("numpy.random").seed()
    sys.argv[1:] = request.arguments
    runpy.run_module(request.module, run_name="__main__", alter_sys=True)
