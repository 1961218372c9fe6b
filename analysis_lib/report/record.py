"""The `Report`: what a notebook displays, and what it saves."""

import json
import math
import os
import platform
import sys
from collections.abc import Collection, Iterable
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from IPython.display import display, update_display
from matplotlib.figure import Figure

from ..data import Cohort, Source
from ..data.checks.findings import Finding, merge_by_code
from ..evaluate.estimate import Estimate
from ..rendering import Images, PendingImages, start_rendering
from . import cohort_text, markup
from .bibliography import render_author_year
from .blocks import AuthorPrompt, Block, Formats, Heading, Paragraph, Picture, Points, Table, Verbatim
from .formatting import join_words
from .manuscript import Manuscript, map_text
from .preparation_text import describe_preparation
from .style import finalise_figure
from .terms import describe_outcome, is_outcome_named

PARTICIPANTS = "Data source and participants"
OUTCOME = "Outcome"
_PACKAGES = {name: name for name in ("numpy", "pandas", "scipy", "numba", "statsmodels", "lifelines", "xgboost")}
_PACKAGES |= {"sklearn": "scikit-learn", "sksurv": "scikit-survival", "imblearn": "imbalanced-learn"}


class _PendingFigure(NamedTuple):
    """A figure that the worker process is rendering."""

    name: str
    picture: Picture
    images: PendingImages


class Report:
    """Shows sentences, tables and figures in the notebook, and saves them when `compendium` runs it.

    All arguments are plain text: nothing in a user's labels can become markup.

    Parameters
    ----------
    source : Source, optional
        The data. A lesson that generates its own has none, and counts as simulated.
    seed : int
        The random seed, for the record.

    Attributes
    ----------
    blocks : list
        What has been shown.
    labels : dict
        The name of a table or figure -> its labels, such as `["Table 2"]`.
    manuscript : Manuscript
        The sections of `manuscript.docx`.
    """

    def __init__(self, source: Source | None = None, *, seed: int = 0) -> None:
        directory = os.environ.get("COMPENDIUM_RESULTS")
        self._output_directory = Path(directory) if directory else None
        self._figure_formats = os.environ.get("COMPENDIUM_FIGURE_FORMATS", "png pdf").split()
        self._simulated = source is None or source.simulated
        self._seed = seed
        self.blocks: list[Block] = []
        self.labels: dict[str, list[str]] = {}
        self.manuscript = Manuscript()
        self._title = os.environ.get("COMPENDIUM_MANUSCRIPT", "")
        self._main_names: dict[str, Collection[str]] = {}
        self._results_heading = ""
        # The heading of the latest paragraph of the Methods, and the number of blocks shown by then.
        self._last_methods = ("", 0)
        self._in_supplement = False
        self._pending_warnings: list[Paragraph] = []
        self._pending_figures: list[_PendingFigure] = []
        self._estimates: dict[str, Estimate] = {}
        data = {"name": source.name, "sha256": source.sha256} if source else {"name": "simulated data", "sha256": ""}
        self._record: dict[str, Any] = {
            "data": data | {"rows": 0, "events": 0, "simulated": self._simulated},
            "predictors": [],
            "results": {},
            "replication": {},
            "warnings": [],
            "findings": [],
            "titles": {},
        }

    def set_outline(self, title: str, main_tables: Collection[str], main_figures: Collection[str]) -> None:
        """Set the manuscript's title, and name the tables and figures of its main text. Call it before showing any.

        All others go to the Supplement, as Table S1, Figure S1 and so on. Without an outline, all are in the main text.
        """
        self._title = title
        self._record["title"] = title
        self._main_names = {"Table": main_tables, "Figure": main_figures, "Checklist": ()}

    def say(self, *sentences: str, manuscript: bool = False) -> None:
        """One paragraph. With `manuscript` it also stands in that document, after the latest table or figure."""
        if text := _join_sentences(sentences):
            self._show(Paragraph(text), self._get_current_section() if manuscript else None)

    def answer(self, *sentences: str) -> None:
        """A paragraph of the answer. It also opens the manuscript, unless `write_abstract` gives the Results."""
        if text := _join_sentences(sentences):
            self.manuscript.summary.append(Paragraph(text))
            self._show(Paragraph(text))
        self._show_pending_warnings()

    def write_abstract(self, heading: str, *sentences: str) -> None:
        """Add to the manuscript's Abstract under "Background", "Methods", "Results" or "Conclusions"."""
        if text := _join_sentences(sentences):
            self.manuscript.abstract.setdefault(heading, []).append(text)

    def methods(self, *sentences: str, heading: str = "Statistical analysis") -> None:
        """A paragraph of the manuscript's Methods. Subheadings are in the order of their first use."""
        if text := _join_sentences(sentences):
            self.manuscript.methods.setdefault(heading, []).append(Paragraph(text))
            is_continuation = self._last_methods == (heading, len(self.blocks))
            self._show(Paragraph(text, run_in_heading="" if is_continuation else heading))
            self._last_methods = (heading, len(self.blocks))

    def prompt_author(self, text: str, heading: str) -> None:
        """Mark a place under a subheading of the Methods for what only the author can write."""
        self.manuscript.methods.setdefault(heading, []).append(AuthorPrompt(text))

    def write_results(self, *sentences: str, heading: str = "") -> None:
        """A paragraph of the manuscript's Results, under `heading` or else the latest one.

        Each table and figure of the main text is printed after the first paragraph that cites it.
        """
        self._results_heading = heading or self._results_heading
        if text := _join_sentences(sentences):
            self._show(Paragraph(text), self.manuscript.results.setdefault(self._results_heading, []))

    def refer_to(self, *names: str) -> str:
        """The labels of those of the named tables and figures that have been shown: "Table 2 and Figure S1"."""
        labels = [label for name in names for label in self.labels.get(name, [])]
        if not labels:
            raise KeyError(f"No table or figure named {' or '.join(names)} has been shown.")
        return join_words(labels)

    def warn(self, sentence: str, advice: str = "") -> None:
        """A reason to distrust the results. It is recorded, and is a limitation in the manuscript's Discussion.

        `advice`, such as a parameter to change, follows it everywhere but in the manuscript.
        """
        if sentence:
            text = _join_sentences([sentence, advice])
            self._record["warnings"].append(render_author_year(text))
            self.manuscript.limitations.append(Paragraph(sentence))
            self._show(Paragraph(text, is_warning=True))

    def points(self, items: Iterable[str], manuscript: bool = False) -> None:
        """A bulleted list."""
        if items := list(items):
            self._show(Points(items), self._get_current_section() if manuscript else None)

    def heading(self, text: str) -> None:
        """The title of a section that code makes. It is a subheading of the manuscript's Results."""
        self._results_heading = text
        self._in_supplement = False
        self._show(Heading(text))

    def verbatim(self, text: str) -> None:
        """Preformatted lines, such as an equation."""
        self._show(Verbatim(text), self._get_current_section())

    def table(
        self,
        frame: pd.DataFrame,
        name: str,
        caption: str,
        formats: Formats = ".2f",
        simulated: bool | None = None,
        manuscript: bool = True,
        notes: Iterable[str] = (),
        noun: str = "Table",
    ) -> None:
        """A numbered table, saved as `tables/<name>.csv`, with `notes` beneath it.

        `formats` is one format, or column (or `*`) -> format. Besides Python's, there are "ratio" and "percent".
        The `noun` "Checklist" numbers it apart from the tables, since it is cited before them and printed after them.
        """
        label = self._assign_label(noun, name, manuscript)
        table = Table(
            label, self._annotate_simulated(caption, simulated), frame.copy(), formats, tuple(filter(None, notes))
        )
        self._show(table, self._get_current_section() if manuscript else None)
        self.csv(frame, name)

    def csv(self, frame: pd.DataFrame, name: str) -> None:
        """Save numbers as `tables/<name>.csv`, without showing them."""
        self.attach(f"tables/{name}.csv", markup.encode_csv(markup.render_csv(frame)))

    def figure(
        self, figure: Figure, name: str, caption: str, alt: str, simulated: bool | None = None, manuscript: bool = True
    ) -> None:
        """A numbered figure, saved as `figures/<name>.png` (300 dpi) and `.pdf`. `alt` says what it looks like."""
        label = self._assign_label("Figure", name, manuscript)
        figure = finalise_figure(figure)
        if "png" not in self._figure_formats:
            return
        rendering = start_rendering(figure, self._figure_formats if self._output_directory else ["png"])
        images = {} if isinstance(rendering, PendingImages) else rendering
        picture = Picture(label, self._annotate_simulated(caption, simulated), alt, images.get("png", b""))
        display_id = None if "png" in images else label
        self._show(picture, self._get_current_section() if manuscript else None, display_id)
        self._attach_images(name, images)
        if isinstance(rendering, PendingImages):
            self._pending_figures.append(_PendingFigure(name, picture, rendering))

    def attach(self, name: str, content: bytes) -> None:
        """Save a file in the run's output directory."""
        if self._output_directory:
            (self._output_directory / name).parent.mkdir(exist_ok=True)
            (self._output_directory / name).write_bytes(content)

    def data(self, rows: int, events: int, predictors: Iterable[str]) -> None:
        """Record what the corrected analysis was given."""
        self._record["data"] |= {"rows": int(rows), "events": int(events)}
        self._record["predictors"] = [str(name) for name in predictors]

    def cohort(self, cohort: Cohort, prevalence: float | None = None) -> None:
        """Record a cohort and its findings, and write the Methods on its selection, preparation and outcome."""
        self.data(len(cohort.y), 0 if cohort.outcome_type == "continuous" else cohort.y.sum(), cohort.X)
        if self._title and not self._main_names:
            self._record["title"] = self._title = f"{self._title}: {describe_outcome(cohort)}"
        self.say(*cohort_text.summarise_cohort(cohort, self._record["data"]["name"], prevalence))
        if self._main_names and not is_outcome_named(cohort):
            self.say(
                f"The manuscript calls the outcome {describe_outcome(cohort)}.",
                "To name it, give it a `label`, or names for its `levels`, in `variables`.",
            )
        self.points(cohort.remarks)
        self.add_findings(cohort.suspects)
        self.prompt_author("Describe the study design, setting, dates and eligibility criteria.", PARTICIPANTS)
        self.methods(
            *cohort_text.describe_selection(cohort), *cohort_text.describe_design(cohort), heading=PARTICIPANTS
        )
        self.methods(*describe_preparation(cohort), heading=PARTICIPANTS)
        if prompt := _join_sentences([cohort_text.request_labels(cohort), cohort_text.request_level_names(cohort)]):
            self.prompt_author(prompt, PARTICIPANTS)
        self.manuscript.methods.setdefault(OUTCOME, []).append(
            Paragraph(_join_sentences(cohort_text.describe_outcome_definition(cohort)))
        )
        self.prompt_author(cohort_text.request_outcome_definition(cohort), OUTCOME)

    def add_findings(self, findings: Iterable[Finding]) -> None:
        """Record the findings of data checks. Their warnings join the answer, and the manuscript prompts for them."""
        findings = list(findings)
        self._record["findings"] += [
            {"code": finding.code, "column": finding.column, "message": finding.message} for finding in findings
        ]
        for finding in merge_by_code(finding for finding in findings if not finding.is_error):
            self._record["warnings"].append(str(finding))
            self._pending_warnings.append(Paragraph(str(finding), is_warning=True))
            self.manuscript.limitations.append(AuthorPrompt(f"Resolve or discuss this data check. {finding.message}"))

    def results(self, **figures: Any) -> None:
        """Record figures of the corrected analysis. An `Estimate` also goes to `tables/estimates.csv`."""
        self._record["results"] |= _flatten_estimates(figures)
        self._estimates |= {name: value for name, value in figures.items() if isinstance(value, Estimate)}

    def replication(self, **figures: Any) -> None:
        """Record figures of the published recipe."""
        self._record["replication"] |= _flatten_estimates(figures)

    def estimate(self, name: str, value: Estimate | float, title: str = "") -> None:
        """Add to `tables/estimates.csv`, the figures that a sweep compares between runs. `title` labels it there."""
        self._estimates[name] = value if isinstance(value, Estimate) else Estimate(float(value))
        if title:
            self._record["titles"][name] = title

    def close(self) -> None:
        """Show the versions, seed and checksum, and save the record and, if the run has one, the manuscript."""
        self._show_pending_warnings()
        versions = {"python": platform.python_version(), "rare-outcomes": version("rare-outcomes")}
        packages = {
            name: sys.modules[module].__version__ for module, name in _PACKAGES.items() if module in sys.modules
        }
        self.methods(
            f"Analyses used Rare Outcomes {versions['rare-outcomes']} in Python {versions['python']}, with",
            f"{join_words(f'{name} {number}' for name, number in packages.items())}. The random seed was {self._seed}.",
            heading="Software",
        )
        data = self._record["data"]
        if data["sha256"]:
            self.say(f"SHA-256 of {data['name']}: {data['sha256']}.")
        rows = [(name, *map(_to_json_value, vars(estimate).values())) for name, estimate in self._estimates.items()]
        self.csv(pd.DataFrame(rows, columns=["name", "value", "low", "high"]), "estimates")
        record = {"versions": versions | packages, **self._record}
        self.attach("results.json", json.dumps(record, allow_nan=False).encode())
        late_pngs = self._collect_pending_figures()
        if os.environ.get("COMPENDIUM_MANUSCRIPT"):
            from .word import render_docx  # Only some runs need python-docx.

            title = f"{self._title} (simulated data)" if self._simulated and self._main_names else self._title
            sections = {
                heading: [_insert_png(block, late_pngs) for block in blocks]
                for heading, blocks in self.manuscript.assemble().items()
            }
            self.attach("manuscript.docx", render_docx(title, sections))

    def _attach_images(self, name: str, images: Images) -> None:
        for extension, content in images.items():
            self.attach(f"figures/{name}.{extension}", content)

    def _collect_pending_figures(self) -> dict[str, bytes]:
        """Save the worker's images, and display its PNGs in place of their placeholders. Return label -> PNG."""
        pngs = {}
        for name, picture, pending in reversed(self._pending_figures):
            images = pending.wait()
            self._attach_images(name, images)
            if "png" in images:
                pngs[picture.label] = images["png"]
                block = map_text(_insert_png(picture, pngs), render_author_year)
                update_display(_render_mime_bundle(block), raw=True, display_id=picture.label)
        return pngs

    def _show(self, block: Block, section: list[Block] | None = None, display_id: str | None = None) -> None:
        """Display a block, and append it to a `section` of the manuscript."""
        if section is not None:
            section.append(block)
        block = map_text(block, render_author_year)
        self.blocks.append(block)
        display(_render_mime_bundle(block), raw=True, display_id=display_id)

    def _show_pending_warnings(self) -> None:
        """Findings are known before the results, but must be displayed by the cell that becomes the answer box."""
        while self._pending_warnings:
            self._show(self._pending_warnings.pop(0))

    def _get_current_section(self) -> list[Block]:
        if self._in_supplement:
            return self.manuscript.supplement
        return self.manuscript.results.setdefault(self._results_heading, [])

    def _assign_label(self, noun: str, name: str, in_manuscript: bool) -> str:
        """The main text, the Supplement (S) and the items that are only in the report (R) are numbered separately."""
        if in_manuscript:
            self._in_supplement = noun in self._main_names and name not in self._main_names[noun]
            prefix = f"{noun} S" if self._in_supplement else f"{noun} "
        else:
            prefix = f"{noun} R"
        used = [label for labels in self.labels.values() for label in labels if label.removeprefix(prefix).isdigit()]
        label = f"{prefix}{len(used) + 1}"
        self.labels.setdefault(name, []).append(label)
        return label

    def _annotate_simulated(self, caption: str, simulated: bool | None) -> str:
        if simulated is None:
            simulated = self._simulated
        return f"{caption} Simulated data." if simulated else caption


def _render_mime_bundle(block: Block) -> dict[str, str]:
    return {"text/html": markup.render_html(block), "text/plain": markup.render_text(block)}


def _insert_png(block: Block, pngs: dict[str, bytes]) -> Block:
    return replace(block, png=pngs[block.label]) if isinstance(block, Picture) and block.label in pngs else block


def _join_sentences(sentences: Iterable[str]) -> str:
    return " ".join(" ".join(sentences).split())


def _flatten_estimates(figures: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in figures.items():
        if isinstance(value, Estimate):
            flat |= {name: value.value, f"{name}_low": value.low, f"{name}_high": value.high}
        else:
            flat[name] = value
    return {name: _to_json_value(value) for name, value in flat.items()}


def _to_json_value(value: Any) -> Any:
    """Convert a NumPy scalar. An estimate that does not exist becomes null."""
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value
