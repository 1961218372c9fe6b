"""Decorators that compile inner loops with numba, and the thread pool that runs them."""

import inspect
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, update_wrapper
from pathlib import Path
from typing import Any
from zlib import crc32

from joblib import effective_n_jobs

from .progress import report_progress

Mapper = Callable[[Callable, Iterable], Iterator]
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_dispatcher_lock = threading.Lock()


class _LazyDispatcher:
    """A numba dispatcher that is created on first use, so that a command which calls none never imports numba."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        update_wrapper(self, function)
        self.py_func = function
        self._options = _OPTIONS | options
        self._dispatcher: Any = None

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._get_dispatcher()(*arguments, **keywords)

    @property
    def _numba_type_(self) -> Any:
        """numba reads this when it compiles a function that calls this one."""
        return self._get_dispatcher()._numba_type_

    def _get_dispatcher(self) -> Any:
        if self._dispatcher is None:
            with _dispatcher_lock:
                self._dispatcher = self._dispatcher or _create_dispatcher(self.py_func, self._options)
        return self._dispatcher


def _create_dispatcher(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    from numba import njit

    _register_compilation_listener()
    try:
        return njit(function, **options)
    except RuntimeError:  # No cache directory is writable.
        options["cache"] = False
        return njit(function, **options)


@cache
def _register_compilation_listener() -> None:
    """Report compilation as a progress message, since it can take several seconds."""
    from numba.core import event

    class CompilationListener(event.Listener):
        def on_start(self, _: event.Event) -> None:
            report_progress("Compiling an inner loop (first run after installation only)")

        def on_end(self, _: event.Event) -> None:
            """Do nothing: the next progress message replaces this one."""

    event.register("numba:compile", CompilationListener())


def compile_kernel(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compile a function that releases the GIL, and cache it on disk.

    If the package and home directories are both read-only, it is recompiled in each process, unless `NUMBA_CACHE_DIR`
    names a writable directory.
    """
    # numba invalidates its cache only when the kernel's own file changes. A hash in the name extends that to the files
    # that define the compiled functions it imports.
    visible = function.__globals__.values()
    dependencies = {inspect.getfile(value.py_func) for value in visible if isinstance(value, _LazyDispatcher)}
    if dependencies := dependencies - {inspect.getfile(function)}:
        function.__qualname__ += f"_{crc32(b''.join(Path(file).read_bytes() for file in sorted(dependencies))):x}"
    return _LazyDispatcher(function, {"cache": True} | options)


def compile_nonallocating(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a kernel that allocates no array, so that reference counting can be disabled."""
    return compile_kernel(function, _nrt=False)


def compile_inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function for inlining in a non-allocating kernel. It has no Python wrapper, so it compiles faster."""
    return _LazyDispatcher(function, {"forceinline": True, "no_cpython_wrapper": True, "_nrt": False})


@contextmanager
def open_thread_map(n_jobs: int | None) -> Iterator[Mapper]:
    """Yield an ordered `map` over a thread pool. joblib adds 10 ms a call, more than a small forest takes to fit."""
    pool = ThreadPoolExecutor(effective_n_jobs(n_jobs))
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)
