import json
import resource
import signal
import sys

import psutil
import pytest

from analysis_lib.errors import InputError
from analysis_lib.publish.directories import read_files, replace_directory
from analysis_lib.publish.job import Job
from analysis_lib.publish.runner import run_jobs


def has_exited(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_run_ignores_other_kernelspecs(toy):
    shadow = toy.directory / "jupyter" / "kernels" / "python3"
    shadow.mkdir(parents=True)
    (shadow / "kernel.json").write_text('{"argv": ["false"], "display_name": "other", "language": "python"}')
    toy.env["JUPYTER_PATH"] = str(toy.directory / "jupyter")
    (toy.directory / "n.txt").write_text("1 2")
    (toy.directory / "p.yml").write_text("data: n.txt\nscale: 5\n")
    status, errors = toy("run", "toy", "-f", "p.yml", "-p", "scale", 2)
    assert (status, "toy: Adding up" in errors, "WARNING" in errors) == (0, True, False)
    files = read_files(toy.directory / "results" / "toy")
    record = json.loads(files["results.json"])
    assert (record["format"], record["parameters"]["data"], record["results"]) == (1, "n.txt", {"total": 6})
    assert b"<math" in files["report.html"]
    assert b"index.md" not in files["report.html"]
    assert not any(path.encode() in content for content in files.values() for path in (str(toy.directory), sys.prefix))


@pytest.mark.parametrize(("content", "expected", "traceback"), [("bad", 2, False), ("not a number", 1, True)])
def test_failed_run_preserves_previous_output(toy, content, expected, traceback):
    replace_directory(toy.directory / "out", {"report.html": b"earlier"})
    before = read_files(toy.directory / "out")
    (toy.directory / "n.txt").write_text(content)
    status, errors = toy("run", "toy", "-p", "data", "n.txt", "--out", "out")
    assert (status, "Traceback" in errors) == (expected, traceback)
    assert read_files(toy.directory / "out") == before


@pytest.mark.parametrize("arguments", [["run", "tyo"], ["run", "toy", "-p", "scael", 1], ["run", "toy", "-p", "scale"]])
def test_invalid_arguments_exit_2_with_one_line(toy, arguments):
    status, errors = toy(*arguments)
    assert (status, len(errors.splitlines())) == (2, 1)


@pytest.mark.parametrize(
    "stop_signal",
    [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL],
    ids=lambda stop_signal: stop_signal.name,
)
@pytest.mark.parametrize(
    "command", ["run", *(pytest.param(name, marks=pytest.mark.slow) for name in ("sweep", "build"))]
)
def test_signal_stops_kernels_and_preserves_previous_output(toy, wait_until, command, stop_signal):
    (signals := toy.directory / "signals").mkdir()
    toy.script.write_text(toy.script.read_text().replace("None\n\n# %% [m", f"{str(signals)!r}\n\n# %% [m"))
    toy.script.write_text(toy.script.read_text().replace("float = 0", "float = 600"))
    (toy.directory / "s.yml").write_text("grid: {scale: [1, 2, 3]}")
    arguments, earlier = {
        "run": (["toy"], "out"),
        "sweep": (["toy", "-f", "s.yml"], "out/runs/scale-1"),
        "build": ([], "out/html"),
    }[command]
    replace_directory(toy.directory / earlier, {"report.html": b"earlier"})
    before = read_files(toy.directory / earlier)

    def restore_default_signals():
        for number in (signal.SIGINT, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)

    (temporary := toy.directory / "temporary").mkdir()
    toy.env["TMPDIR"] = str(temporary)
    process = toy.start(command, *arguments, "--out", "out", preexec_fn=restore_default_signals)
    wait_until(lambda: list(signals.iterdir()))
    kernels = [child.pid for child in psutil.Process(process.pid).children(recursive=True)]
    if stop_signal == signal.SIGINT:
        status, errors = toy(command, *arguments, "--out", "out")
        assert (status, "Another command is writing" in errors) == (2, True)
    process.send_signal(stop_signal)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode
    wait_until(lambda: all(map(has_exited, kernels)))
    assert read_files(toy.directory / earlier) == before
    if stop_signal != signal.SIGKILL:
        assert [*temporary.glob("compendium-*"), *toy.directory.rglob("*-lock")] == []


def test_write_error_preserves_previous_output(toy):
    replace_directory(toy.directory / "out", {"report.html": b"earlier"})
    before = read_files(toy.directory / "out")
    toy.env["PYTHONDONTWRITEBYTECODE"] = "1"
    # Only the report exceeds this file size limit.
    status, errors = toy(
        "run", "toy", "--out", "out", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))
    )
    assert (status, "too large" in errors, "Traceback" in errors) == (1, True, False)
    assert read_files(toy.directory / "out") == before
    assert [path.name for path in toy.directory.iterdir()] == ["out"]


def test_save_cleaned_is_refused_inside_the_output_directory(tmp_path):
    job = Job.from_parameters("preprocessing", {"save_cleaned": str(tmp_path / "out" / "rows.csv")})
    with pytest.raises(InputError, match="outside 'out'"):
        run_jobs({tmp_path / "out": job})


@pytest.mark.slow
def test_edited_output_stops_a_run_before_it_starts_and_at_the_swap(toy, wait_until):
    (signals := toy.directory / "signals").mkdir()
    manuscript = toy.directory / "out/manuscript.docx"
    replace_directory(manuscript.parent, {manuscript.name: b"generated"})
    arguments = ["run", "toy", "--out", "out", "-p", "signals", signals, "-p", "pause", 2]
    process = toy.start(*arguments)
    wait_until(lambda: list(signals.iterdir()))
    manuscript.write_bytes(b"edited")
    assert manuscript.name in process.communicate(timeout=200)[1]
    assert process.returncode == 2
    status, errors = toy(*arguments)
    assert (status, manuscript.name in errors, len(list(signals.iterdir()))) == (2, True, 1)
    assert manuscript.read_bytes() == b"edited"


def test_redirected_output_is_utf8_and_has_no_raw_warning(toy):
    warning_calls = "warnings.warn('few aged ≥50')\nwarnings.warn('renamed', FutureWarning)\n"
    script = toy.script.read_text().replace("A file of numbers", "Numbers ≥ 0")
    toy.script.write_text(f"{script}import warnings\n{warning_calls}", encoding="utf-8")
    toy.env |= {"PYTHONIOENCODING": "cp1252", "PYTHONUTF8": "0"}
    assert "≥" in toy.start("params", "toy").communicate(timeout=200)[0]
    status, errors = toy("run", "toy")
    assert (status, "few aged ≥50" in errors) == (0, True)
    assert not any(text in errors for text in ("Warning", ".py", "renamed"))


@pytest.mark.slow
def test_input_modified_during_run_invalidates_the_cache(toy, wait_until):
    (signals := toy.directory / "signals").mkdir()
    (data := toy.directory / "a.txt").write_text("1")
    (toy.directory / "s.yml").write_text(f"parameters: {{data: a.txt, pause: 1, signals: {signals}}}")
    process = toy.start("sweep", "toy", "-f", "s.yml", "--out", "out")
    wait_until(lambda: list(signals.iterdir()))
    data.write_text("5")
    assert "its data changed meanwhile" in process.communicate(timeout=200)[1]
    data.write_text("1")
    assert "up to date" not in toy("sweep", "toy", "-f", "s.yml", "--out", "out")[1]
    assert json.loads((toy.directory / "out/runs/run/results.json").read_text())["results"]["total"] == 1
