"""Run the notebooks that `_toc.yml` lists, and build the site from them."""

import json
import math
import re
import subprocess
import sys
import tempfile
from base64 import b64encode
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import nbformat
import yaml
from nbformat import NotebookNode

from .. import PROJECT
from ..errors import RunError
from ..evaluate.estimate import Estimate
from ..report.bibliography import format_bibliography
from . import reference
from .cells import arrange_page
from .directories import (
    Files,
    check_replaceable,
    describe_backups,
    is_current,
    is_system_file,
    lock_directory,
    read_files,
    replace_directory,
)
from .glossary import build_search_script, link_terms
from .job import Job, compute_digest, get_tags, read_declared_parameters
from .jupyter import build_standalone_notebook
from .parameters import read_yaml, validate_parameters
from .runner import run_jobs
from .sweep import Sweep, execute_sweep
from .terminal import console

_BOOK = PROJECT / "book"
_INCLUDED_DIRECTORIES = ("reruns/", "measured/")  # Included in other pages.


def build_book(out: Path, quick: bool = False, strict: bool = False, app: Any = None) -> Path:
    """Build the site and return its front page. Runs are cached in `out`, and repeated only after a change.

    `app` is the Typer application, from which the manual's command reference is generated.
    """
    jobs = dict(collect_jobs(yaml.safe_load((PROJECT / "_toc.yml").read_bytes()), quick))
    with lock_directory(out.expanduser() / "html") as site:
        check_replaceable(site)
        runs = out.expanduser().resolve() / ("runs-quick" if quick else "runs")
        directories = {page: runs / page.split("/", 1)[1].replace("/", "-") for page in jobs}
        # The longest scripts start first, so that no core is idle while one of them finishes.
        order = sorted(jobs, key=lambda page: -len(nbformat.writes(jobs[page].build_notebook())))
        run_jobs({directories[page]: jobs[page] for page in order}, strict=strict)

        sources = _render_prose(
            runs={path.name: json.loads((path / "results.json").read_bytes()) for path in directories.values()},
            quick=quick,
            sweep=partial(_run_book_sweep, runs),
            reference=reference,
            figure=_format_estimate,
            app=app,
            bibliography=format_bibliography(),
        )
        for page, job in jobs.items():
            notebook = arrange_page(_merge_outputs(page, job, directories[page]), job)
            sources[f"{page}.ipynb"] = nbformat.writes(notebook).encode()
        job_fingerprints = [job.compute_fingerprint() for job in jobs.values()]
        fingerprint = compute_digest([{name: str(sources[name]) for name in sorted(sources)}, job_fingerprints])
        if not is_current(site, fingerprint):
            console.print("Writing the pages")
            files = _build_site(sources)
            for page, job in jobs.items():
                _attach_download(files, page, build_download(page, job))
            if backups := replace_directory(site, files, fingerprint):
                console.print(describe_backups(backups))
    return site / "index.html"


def collect_jobs(entry: Any, quick: bool) -> Iterator[tuple[str, Job]]:
    """`notebooks/STUDY` runs with its defaults, and `reruns/STUDY/NAME` with that parameter file."""
    if isinstance(entry, dict | list):
        for part in entry.values() if isinstance(entry, dict) else entry:
            yield from collect_jobs(part, quick)
    elif str(entry).startswith(("notebooks/", "reruns/")):
        section, study, *_ = entry.split("/")
        file = _BOOK / f"{entry}.yml"
        given = (
            validate_parameters(read_declared_parameters(study), read_yaml(file), file.parent)
            if section == "reruns"
            else {}
        )
        # The site has no use for the PDF of a figure.
        yield entry, replace(Job.from_parameters(study, given, quick), figure_formats=("png",))


def _merge_outputs(page: str, job: Job, directory: Path) -> NotebookNode:
    """The current prose around the stored outputs. A re-run's own opening replaces the notebook's."""
    notebook = job.build_notebook()
    stored = nbformat.read(directory / "notebook.ipynb", as_version=4)
    link_terms(notebook)
    executed = (cell for cell in stored.cells if cell.cell_type == "code")
    cells = []
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            # Links are written for notebooks/, and a re-run is in another directory.
            cell.source = re.sub(r"\]\((?=[\w-]+\.ipynb)", "](../notebooks/", cell.source)
            cell.source = cell.source.replace("](../", "](" + "../" * page.count("/"))
            cells.append(cell)
        else:
            cells += [next(executed) for _ in range(1 + ("parameters" in get_tags(cell)))]
    cells[0].source = _read_opening(page) or cells[0].source
    stored.cells = cells
    return stored


def _read_opening(page: str) -> str | None:
    file = _BOOK / f"{page}.md"
    return file.read_text(encoding="utf-8") if file.exists() else None


def build_download(page: str, job: Job) -> bytes:
    """The notebook behind the page's download button, in place of the page's own source."""
    return nbformat.writes(build_standalone_notebook(job, opening=_read_opening(page))).encode()


def _attach_download(files: Files, page: str, notebook: bytes) -> None:
    """Embed `notebook` in the page's button. A browser displays a `file:` link, whatever its `download` attribute."""
    source_path = f"_sources/{page}.ipynb"
    link = f'href="{"../" * page.count("/")}{source_path}" target="_blank"'
    file_name = "-".join(page.split("/")[1:])
    embedded = (
        f'href="data:application/x-ipynb+json;base64,{b64encode(notebook).decode()}" download="{file_name}.ipynb"'
    )
    files[f"{page}.html"] = files[f"{page}.html"].replace(link.encode(), embedded.encode())
    files[source_path] = notebook


def _render_prose(**names: Any) -> Files:
    """The Markdown pages. Their Jinja tags insert results from the runs, and references from the source."""
    loader = jinja2.FileSystemLoader(_BOOK)
    jinja = jinja2.Environment(loader=loader, undefined=jinja2.StrictUndefined, trim_blocks=True)
    pages = [
        name
        for name in jinja.list_templates(extensions=["md"])
        if not name.startswith(_INCLUDED_DIRECTORIES) and not is_system_file(Path(name))
    ]
    sources = {page: jinja.get_template(page).render(names).encode() for page in pages}
    sources |= {f"_static/{name}": content for name, content in read_files(_BOOK / "_static").items()}
    sources["_static/glossary_terms.js"] = build_search_script()
    return sources | {name: (PROJECT / name).read_bytes() for name in ("_config.yml", "_toc.yml")}


def _format_estimate(recorded: dict[str, Any], name: str, spec: str = ".2f") -> str:
    """A recorded estimate, with its interval if it has one."""
    figures = recorded[name], recorded.get(f"{name}_low"), recorded.get(f"{name}_high")
    return Estimate(*(math.nan if each is None else each for each in figures)).in_table(spec)


def _run_book_sweep(runs: Path, name: str) -> Sweep:
    """The sweep in `book/sweeps/STUDY.NAME.yml`. The book shows its estimates, and none of its runs' figures."""
    sweep = execute_sweep(name.split(".")[0], _BOOK / "sweeps" / f"{name}.yml", runs / name, with_figures=False)
    for run, cause in sweep.failed.items():
        raise RunError(f"Run '{run}' of the sweep '{name}' failed. {cause}")
    return sweep


def _build_site(sources: Files) -> Files:
    with tempfile.TemporaryDirectory(prefix="compendium-") as temporary_directory:
        staging_directory = Path(temporary_directory) / "book"
        replace_directory(staging_directory, sources)
        command = [
            sys.executable,
            "-c",
            # At its default threshold, the garbage collector takes a sixth of Sphinx's time.
            "import gc; gc.set_threshold(100_000); from jupyter_book.cli.main import main; main()",
            "build",
            "-qW",
            "--keep-going",
            ".",
        ]
        process = subprocess.run(command, cwd=staging_directory, capture_output=True, text=True, errors="replace")
        if process.returncode:
            raise RunError("The pages could not be built.", process.stderr)
        return read_files(staging_directory / "_build" / "html")
