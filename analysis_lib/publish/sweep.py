"""Run a study many times, and compare its estimates."""

import json
import math
from collections import Counter
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import format_list
from ..evaluate.estimate import Estimate
from ..evaluate.scores import SCORE_NAMES
from ..rendering import render_png
from ..report import markup
from ..report.blocks import Paragraph, Table
from ..report.figures import plot_intervals
from .directories import check_files_replaceable, describe_backups, lock_directory, replace_files
from .job import Job
from .one_file import render_page
from .parameters import format_inline_yaml
from .runner import run_jobs
from .sweep_file import find_varying_parameters, make_run_names, read_sweep
from .terminal import console

_MAX_PLOTTED_RUNS = 100
_MAX_COLUMNS = 4


@dataclass(frozen=True)
class Sweep:
    """Each frame has a row for every run, indexed by the name of its directory."""

    settings: pd.DataFrame
    """The parameters that vary, as text."""
    estimates: pd.DataFrame
    failed: dict[str, str]
    records: dict[str, dict[str, Any]]
    """The `results.json` of each run that did not fail."""

    @property
    def titles(self) -> dict[str, str]:
        """Estimate name -> display title. A score, such as "auc" or "auc: XGBoost", has a default title."""
        titles = {}
        for name in self.estimates:
            score, separator, model = name.partition(": ")
            if score in SCORE_NAMES:
                titles[name] = f"{SCORE_NAMES[score]}{separator}{model}"
        for record in self.records.values():
            titles |= record.get("titles", {})
        return titles

    @property
    def labels(self) -> dict[str, str]:
        """Each run's varying parameters, or its directory name where those are not unique."""
        labels = {}
        for run, row in self.settings.iterrows():
            values = {name: self._describe_value(run, name, value) for name, value in row.items() if value}
            labels[run] = ", ".join(f"{name} {value}" if len(row) > 1 else value for name, value in values.items())
            labels[run] = labels[run] or ("default" if len(row) else "")
        repeated = Counter(labels.values())
        return {run: label if label and repeated[label] == 1 else run for run, label in labels.items()}

    def get_warnings(self, run: str) -> list[str]:
        return self.records.get(run, {}).get("warnings", [])

    def get_data_field(self, key: str) -> pd.Series:
        """The field `data[key]` of each finished run's `results.json`."""
        return pd.Series({run: record.get("data", {}).get(key) for run, record in self.records.items()}, dtype=object)

    def format_results_csv(self) -> str:
        errors = pd.Series(self.failed, self.settings.index, dtype=object)
        outcome = pd.DataFrame({"status": errors.isna().map({True: "done", False: "failed"}), "error": errors})
        warnings = pd.Series({run: " ".join(self.get_warnings(run)) for run in self.settings.index}, name="warnings")
        table = pd.concat([self.settings, outcome, self.estimates, warnings], axis=1).rename_axis("run")
        return markup.render_csv(table, ends=("_low", "_high"))

    def render_table(self, names: list[str], number: int) -> str:
        """These estimates in every finished run, beside its numbers of rows and events."""
        counts = pd.DataFrame({"Rows": self.get_data_field("rows"), "Events": self.get_data_field("events")}).dropna(
            axis=1, how="all"
        )
        table = counts.join(self.estimates[names]).rename(columns=self.titles)
        formats = {self.titles.get(name, name): _choose_format(self.estimates[name].dropna()) for name in names}
        caption = self._extend_caption("Each run's estimates, with 95% confidence intervals.", table.index)
        return markup.render_html(
            Table(f"Table {number}", caption, self._relabel_runs(table).rename_axis("Run"), formats)
        )

    def render_figure(self, name: str, number: int, axis_label: str = "") -> str:
        """One estimate across the runs. A ratio gets a logarithmic axis."""
        by_run, title = self.estimates[name].dropna().head(_MAX_PLOTTED_RUNS), axis_label or self.titles.get(name, name)
        is_ratio = "ratio" in name.lower().replace(":", " ").split() and any(each.value > 0 for each in by_run)
        figure = plot_intervals(self._relabel_runs(by_run), title, log=is_ratio, reference=1 if is_ratio else None)
        caption = f"{title}, with 95% confidence intervals, in {len(by_run)} of {len(self.settings)} runs."
        alt = f"A dot and a line for each run's {title}."
        return markup.render_figure(
            render_png(figure), f"Figure {number}", self._extend_caption(caption, by_run.index), alt
        )

    def _describe_value(self, run: str, parameter: str, value: str) -> str:
        """A run may record a label for a value under the parameter's name, such as a region's name for its code."""
        meaning = self.records.get(run, {}).get("results", {}).get(parameter)
        return meaning if isinstance(meaning, str) else value

    def _relabel_runs(self, by_run: pd.DataFrame | pd.Series) -> Any:
        return by_run.rename(
            {run: f"† {label}" if self.get_warnings(run) else label for run, label in self.labels.items()}
        )

    def _extend_caption(self, caption: str, runs: pd.Index) -> str:
        if any(map(self.get_warnings, runs)):
            caption += " † marks a run whose report has a warning, such as of too few events."
        return f"{caption} Simulated data." if self.get_data_field("simulated").any() else caption


def run_sweep(study: str, file: Path, out: Path, quick: bool, scheduler: str | None) -> tuple[Path, int]:
    """Return the index page and the number of failed runs."""
    with lock_directory(out) as directory:
        check_files_replaceable(directory, ["results.csv", "index.html"])
        sweep = execute_sweep(study, file, directory / "runs", quick, scheduler)
        page = _render_sweep_page(study, sweep, quick)
        files = {"results.csv": markup.encode_csv(sweep.format_results_csv()), "index.html": page.encode()}
        if backups := replace_files(directory, files):
            console.print(describe_backups(backups))
    return directory / "index.html", len(sweep.failed)


def execute_sweep(
    study: str,
    file: Path,
    directory: Path,
    quick: bool = False,
    scheduler: str | None = None,
    with_figures: bool = True,
) -> Sweep:
    jobs = [Job.from_parameters(study, given, quick) for given in read_sweep(study, file)]
    if not with_figures:
        jobs = [replace(job, figure_formats=()) for job in jobs]
    public = [job.get_public_parameters() for job in jobs]
    names, varied = make_run_names(public, [job.parameters for job in jobs]), find_varying_parameters(public)
    runs = {directory / name: job for name, job in zip(names, jobs, strict=True)}
    failed = {run.name: str(error) for run, error in run_jobs(runs, keep_going=True, scheduler=scheduler).items()}
    done = [run for run in runs if run.name not in failed]
    return Sweep(
        settings=pd.DataFrame([{name: _format_setting(values[name]) for name in varied} for values in public], names),
        estimates=pd.DataFrame([_read_estimates(run) if run in done else {} for run in runs], names),
        failed=failed,
        records={run.name: json.loads((run / "results.json").read_bytes()) for run in done},
    )


def _format_setting(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else format_inline_yaml(value)


def _read_estimates(run: Path) -> dict[str, Estimate]:
    table = pd.read_csv(run / "tables" / "estimates.csv", dtype={"name": str}, keep_default_na=False)
    figures = table[["value", "low", "high"]].apply(pd.to_numeric, errors="coerce").astype(float)
    return {name: Estimate(*row) for name, row in zip(table["name"], figures.to_numpy(), strict=True)}


def _choose_format(estimates: pd.Series) -> str:
    """A format that gives the largest estimate about three significant digits."""
    largest = max((abs(each.value) for each in estimates if math.isfinite(each.value)), default=0)
    return ",.1f" if largest >= 10 else ".2f" if largest >= 1 else ".3f"


def _render_sweep_page(study: str, sweep: Sweep, quick: bool) -> str:
    title = f"{study}: {len(sweep.settings)} runs"
    if not sweep.settings.empty:
        title += f" by {', '.join(sweep.settings)}"
    parts = [f"<h1>{escape(title)}</h1>"]
    if quick:
        parts.append('<div class="notice">These are quick runs. Do not quote their results.</div>')
    if files := list(sweep.get_data_field("name").dropna().unique()):
        parts.append(markup.render_html(Paragraph(f"Data: {format_list(files)}.")))
    parts.append('<p>Each run links to its report, and <a href="results.csv">results.csv</a> holds every estimate.</p>')
    parts.append(f'<ul class="computed">{"".join(_render_run_item(sweep, run) for run in sweep.labels)}</ul>')
    headline = [
        name for name in sweep.estimates if any(name in each.get("results", {}) for each in sweep.records.values())
    ]
    if sweep.records:
        parts += ["<h2>The main results</h2>", sweep.render_table(headline[:_MAX_COLUMNS], 1)]
    for number, name in enumerate(sweep.estimates, 1):
        parts += [f"<h2>{escape(sweep.titles.get(name, name))}</h2>", sweep.render_figure(name, number)]
        parts.append(f"<details><summary>As a table</summary>{sweep.render_table([name], number + 1)}</details>")
    return render_page(title, "\n".join(parts))


def _render_run_item(sweep: Sweep, run: str) -> str:
    label = escape(sweep.labels[run])
    if run in sweep.failed:
        return f"<li>{label} <b>failed.</b> {escape(sweep.failed[run])}</li>"
    link = f'<a href="runs/{run}/report.html">{label}</a>'
    if warnings := sweep.get_warnings(run):
        return f"<li>{link} <b>† Warning.</b> {escape(' '.join(warnings))}</li>"
    return f"<li>{link}</li>"
