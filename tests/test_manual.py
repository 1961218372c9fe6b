"""Run each page of the manual from top to bottom, on synthetic files with the columns that it mentions."""

import json
import os
import pickle
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer
from filelock import FileLock
from in_process import execute_in_process

from analysis_lib import PROJECT
from analysis_lib.cli import app
from analysis_lib.data import open_source, read_table, write_table
from analysis_lib.errors import InputError
from analysis_lib.parameter_types import OutputFile
from analysis_lib.publish import runner

BLOCK = re.compile(r"```(bash|yaml|python)\n(.*?)```", re.DOTALL)
PAGES = [
    page
    for page in [PROJECT / "README.md", *sorted((PROJECT / "book").rglob("*.md"))]
    if BLOCK.search(page.read_text("utf-8"))
]


def read_code_lines(page):
    return {line for _, code in BLOCK.findall(page.read_text("utf-8")) for line in code.splitlines()}


# What the manual of each release showed must keep working. A page whose lines are all still shown is skipped.
CURRENT_LINES = set().union(*map(read_code_lines, PAGES))
PAGES += [
    page
    for page in sorted((PROJECT / "tests/release").glob("*/manual/*.md"))
    if not read_code_lines(page) <= CURRENT_LINES
]
# The two commands of 0.1.0 that now stop on these files, and what the changelog says to add.
UPGRADES = {
    'compendium run rta -p data casualties.csv -p outcome severity -p event "[1]" --out first-look': "group crash_id",
    "compendium run preprocessing -f cleaning.yml --out cleaned": "exclude '[person_id, months_followed]'",
}
ROWS = 500


def simulate_people():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"age": rng.integers(18, 90, ROWS), "sex": rng.choice(["f", "m"], ROWS)})
    event = rng.random(ROWS) < table.age / 250
    return table, event, lambda high: rng.integers(1, high + 1, ROWS), lambda mean: rng.normal(mean, 9, ROWS).round(1)


def write_patients(path):
    table, event, code, amount = simulate_people()
    weight = np.where(code(9) == 1, np.nan, amount(70))
    write_table(table.assign(died=np.where(event, "yes", "no"), id=table.index, ward=code(4), weight=weight), path)


def write_casualties(path):
    table, event, code, _ = simulate_people()
    table = table.assign(severity=np.where(event, 1, 1 + code(2)), vehicle_type=code(5), road_type=code(3))
    write_table(table.assign(crash_severity=code(3), crash_id=table.index // 2), path)


def write_survey(path):
    table, event, code, amount = simulate_people()
    table = table.assign(person_id=table.index, treated=np.where(event, "yes", "no"), twin=1 * (code(30) == 1))
    table = table.assign(ethnicity=code(4), marital_status=code(3), employed=code(2), smokes=code(2))
    table = table.assign(hours=np.where(table.employed == 1, amount(38), np.nan), pressure_left=amount(120))
    table = table.assign(how_often=np.where(table.smokes == 1, code(3), np.nan), pressure_right=amount(120))
    weights = {f"weight_{month}": np.where(code(9) == 1, np.nan, amount(70)) for month in (0, 6, 12)}
    write_table(table.assign(**weights, months_followed=code(18)), path)


def write_scored(path):
    table, event, code, amount = simulate_people()
    risks = {"old_risk": table.age / 250, "new_risk": (table.age + amount(30)) / 350, "points": code(10) - 1}
    write_table(table.assign(died=np.where(event, "yes", "no"), **risks), path)


def copy_bundled(path):
    shutil.copy(PROJECT / "data" / path.name, path)


def write_recode(path):
    inner = path.with_suffix(".sav" if "SV" in path.name else ".dta")
    write_table(open_source(None, "kdhs", rows=5000).table, inner)
    with zipfile.ZipFile(path, "w") as archive:
        archive.write(inner, inner.name)


EXAMPLES = {"patients.csv": write_patients, "casualties.csv": write_casualties, "survey.csv": write_survey}
EXAMPLES |= {"KEKR72SV.zip": write_recode, "KEBR72DT.zip": write_recode, "scored.csv": write_scored}
EXAMPLES |= {f"data/{file.name}": copy_bundled for file in (PROJECT / "data").glob("*.csv*")}


def run_shell(line):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    process = subprocess.run(line, shell=True, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    assert process.returncode == 0, f"{line}\n{process.stderr[-2000:]}"
    return process.stdout


def run_in_process(line):
    """The system's shell parses `line`, so that its quoting is tested. The command then runs in this process."""
    arguments = json.loads(run_shell(f'python -S -c "import json, sys; print(json.dumps(sys.argv[2:]))" {line}'))
    with execute_in_process():
        assert not app(arguments, standalone_mode=False), line


def upgrade_command(line):
    with pytest.raises(InputError, match=f"`{UPGRADES[line].split()[0]}`"):
        run_in_process(line)
    return f"{line} -p {UPGRADES[line]}"


def run_command(line, in_subprocess=False):
    arguments = shlex.split(line)
    if arguments[:2] in (["compendium", "build"], ["compendium", "sweep"]):
        # These are slow and have their own tests, so only their arguments are validated.
        command = typer.main.get_command(app).commands[arguments[1]]
        given = command.make_context(arguments[1], arguments[2:]).params
        assert "file" not in given or (PROJECT / given["file"]).is_file()
    elif arguments[0] == "make":
        assert f"\n{arguments[1]}:" in (PROJECT / "Makefile").read_text()
    elif arguments[0] in ("compendium", "papermill"):
        run = run_shell if in_subprocess or arguments[0] == "papermill" or ">" in arguments else run_in_process
        run(line + " --quick" * (arguments[1] == "run"))


@pytest.fixture
def cache_runs(session_directory, monkeypatch):
    """Execute each distinct job once: the manuals of all releases repeat most commands."""
    execute_job = runner.execute_job

    def execute_cached_job(job, *arguments):
        if job.list_files(OutputFile):
            return execute_job(job, *arguments)
        path = session_directory / f"manual-{job.compute_fingerprint()}.pickle"
        with FileLock(f"{path}.lock"):
            if not path.exists():
                path.write_bytes(pickle.dumps(execute_job(job, *arguments)))
        return pickle.loads(path.read_bytes())

    monkeypatch.setattr(runner, "execute_job", execute_cached_job)


def copy_example(name, session_directory):
    """Each example is generated once. Some formats store a timestamp, which would change a job's fingerprint."""
    source = session_directory / "examples" / name
    source.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{source}.lock"):
        if not source.exists():
            EXAMPLES[name](source)
    Path(name).parent.mkdir(exist_ok=True)
    shutil.copy(source, name)


@pytest.mark.slow
@pytest.mark.usefixtures("cache_runs")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(PROJECT).as_posix())
def test_manual_page_commands_run(page, session_directory, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text("utf-8")
    names = {}
    for name in filter(text.__contains__, EXAMPLES):
        copy_example(name, session_directory)
    if "{weight: 999}" in text:
        read_table("patients.csv").fillna({"weight": 999}).to_csv("patients.csv", index=False)
    if "survey.csv" in text:
        table = read_table("survey.csv")
        names = {"X": table.drop(columns=["treated", "person_id"]), "y": (table.treated == "yes").astype(int)}
    for block in BLOCK.finditer(text):
        language, code = block.groups()
        if language == "bash":
            for line in code.replace("\\\n", "").splitlines():
                if page.match("0.1.0/manual/*") and line in UPGRADES:
                    line = upgrade_command(line)
                run_command(line.split(" #")[0], in_subprocess=page == PROJECT / "README.md")
        elif language == "python" and "SLURM" not in code:
            exec(code, names)
        elif language == "yaml" and (named := re.search(r"here `(\w+\.yml)`.*\s*$", text[: block.start()])):
            (tmp_path / named[1]).write_text(code)
        elif language == "yaml" and "KEKR72SV" in code:
            (tmp_path / "given.yml").write_text(code)
            run_command("compendium run kdhs -f given.yml")
        elif language == "yaml" and "members.dta" in code:
            (tmp_path / "given.yml").write_text(code)
            run_command("compendium run dhs-indicator -f given.yml")
