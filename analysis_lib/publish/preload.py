"""Runs inside a new kernel, while the command validates the parameters."""

import gc
import os
from importlib import import_module


def prepare_kernel() -> None:
    # Importing creates many objects and little garbage.
    gc.disable()
    # joblib's count honours containers and LOKY_MAX_CPU_COUNT.
    core_count = import_module("joblib").cpu_count()
    # OpenMP reads its limit when it is loaded.
    os.environ["OMP_NUM_THREADS"] = str(core_count)
    if core_count > 1:
        import_module("analysis_lib.rendering").start_worker()
    # Every notebook imports it, and with it pandas and matplotlib.
    import_module("analysis_lib.report")
    # Modules live as long as the kernel, so later collections need not traverse them.
    gc.freeze()
    gc.set_threshold(100_000)
    gc.enable()
