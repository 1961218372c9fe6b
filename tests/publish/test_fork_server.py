import json
import signal

import psutil
import pytest

from analysis_lib.errors import RunError
from analysis_lib.publish.fork_server import IS_FORK_SUPPORTED, LaunchRequest, start_fork_server

pytestmark = pytest.mark.skipif(not IS_FORK_SUPPORTED, reason="Kernels are forked only on Linux.")

PROBE = """import json, os, sys, time
import numpy as np
state = {"modules": list(sys.modules), "name": os.environ["RUN_NAME"], "draw": np.random.random()}
with open(f"{sys.argv[1]}.json", "w") as file:
    json.dump(state, file)
time.sleep(float(sys.argv[2]))
sys.exit(3)
"""


def test_forked_processes_are_independent_and_end_with_the_server(tmp_path):
    (tmp_path / "probe.py").write_text(PROBE)

    def launch_probe(name, seconds):
        return server.launch_module(LaunchRequest("probe", [name, str(seconds)], str(tmp_path), {"RUN_NAME": name}))

    with start_fork_server({"PYTHONPATH": str(tmp_path)}) as server:
        assert [launch_probe(name, 0).wait() for name in "ab"] == [3, 3]
        killed, abandoned = launch_probe("killed", 600), launch_probe("abandoned", 600)
        assert killed.poll() is None
        killed.send_signal(signal.SIGKILL)
        assert killed.wait() == -signal.SIGKILL
    assert not psutil.pid_exists(abandoned.pid)
    with pytest.raises(RunError):
        launch_probe("late", 0)

    first, second = (json.loads((tmp_path / f"{name}.json").read_text()) for name in "ab")
    assert (first["name"], second["name"]) == ("a", "b")
    assert first["draw"] != second["draw"]
    assert "scipy.stats" in first["modules"]
    # A report would cite these packages, whether or not its run used them.
    assert not {"sklearn", "numba", "statsmodels"} & set(first["modules"])


@pytest.mark.slow
def test_sweep_survives_a_killed_kernel_and_leaves_no_process_after_an_interrupt(toy, wait_until):
    (signals := toy.directory / "signals").mkdir()
    (toy.directory / "s.yml").write_text(f"parameters: {{signals: {signals}, pause: 600}}\ngrid: {{scale: [1, 2, 3]}}")
    toy.env["LOKY_MAX_CPU_COUNT"] = "1"

    def wait_for_kernel():
        signal_file = wait_until(lambda: next(signals.iterdir(), None))
        signal_file.unlink()
        return psutil.Process(int(signal_file.name))

    command = toy.start("sweep", "toy", "-f", "s.yml", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    first_kernel = wait_for_kernel()
    server = first_kernel.parent()
    first_kernel.kill()
    second_kernel = wait_for_kernel()
    assert second_kernel.ppid() == server.pid != command.pid
    command.send_signal(signal.SIGINT)
    errors = command.communicate(timeout=200)[1]
    assert (command.returncode, "Traceback" in errors) == (130, False), errors
    assert not server.is_running()
    assert not second_kernel.is_running()
