"""Reporting checklists: where the manuscript reports each item, and what only the author can add."""

from collections.abc import Mapping, Sequence
from typing import Literal

import pandas as pd
import yaml

from .. import PROJECT
from .bibliography import cite
from .record import Report

_GUIDELINES = {"tripod_ai": ("TRIPOD+AI", "collins2024"), "strobe": ("STROBE", "vonelm2007")}


def show_checklist(
    report: Report,
    guideline: Literal["tripod_ai", "strobe"] = "tripod_ai",
    locations: Mapping[str, Sequence[str]] | None = None,
) -> None:
    """Show a reporting guideline's checklist, and cite the guideline in the Methods.

    Parameters
    ----------
    report : Report
        Its tables, figures and Methods must be complete, since the checklist points to them.
    guideline : {"tripod_ai", "strobe"}
        The name of the table, and of the checklist's file in `data/`.
    locations : mapping, optional
        Item, such as "16a" -> names of tables, figures or subheadings of the Methods, in place of the file's. A
        subheading of the Results is written "Results (Participants)".
    """
    title, reference = _GUIDELINES[guideline]
    labels = report.labels | {name: [name] for name in ("Title", "Abstract")}
    labels |= {heading: [f"Methods ({heading})"] for heading in [*report.manuscript.methods, "Software"]}
    labels |= {f"Results ({heading})": [f"Results ({heading})"] for heading in report.manuscript.results}
    items = yaml.safe_load((PROJECT / "data" / f"{guideline}.yml").read_text(encoding="utf-8"))
    rows = []
    for item, (topic, names, to_write, *if_absent) in items.items():
        reported_in = [label for name in (locations or {}).get(item, names) for label in labels.get(name, [])]
        if if_absent and not reported_in:
            [to_write] = if_absent
        rows.append((item, topic, ", ".join(reported_in) or "–", to_write or "–"))
    table = pd.DataFrame(rows, columns=["Item", "Topic", "Answered in", "The author must write"]).set_index("Item")
    notes = ["Items are paraphrased."]
    report.table(table, guideline, f"{title} checklist.", simulated=False, notes=notes, noun="Checklist")
    report.methods(
        f"The items of the {title} statement {cite(reference)} are listed in {report.refer_to(guideline)}.",
        heading="Reporting",
    )
