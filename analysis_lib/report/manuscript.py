"""The structure of a manuscript: its sections, the position of each table and figure, and its references."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import groupby
from operator import itemgetter

from .bibliography import CitationNumbering, format_ranges
from .blocks import AuthorPrompt, Block, Heading, Paragraph, Picture, Points, Table
from .formatting import join_words

SUPPLEMENT = "Supplement"
_LABEL = r"(?:Table|Figure) S?\d+"
_ABSTRACT_PROMPTS = {
    "Background": "State the context and the objective.",
    "Conclusions": "State what the results mean.",
}
_ABSTRACT_ORDER = ("Background", "Methods", "Results", "Conclusions")
_TITLE_PAGE_PROMPT = "Add the authors and their affiliations, and name the population and the design in the title."
_INTRODUCTION_PROMPT = "Write the Introduction: the background, what is already known, and the objectives."
_DISCUSSION_PROMPT = (
    "Write the Discussion: the main findings, their relation to other studies, strengths and limitations, "
    "and implications."
)
_DECLARATIONS_PROMPT = (
    "State the ethical approval and consent, funding, conflicts of interest, protocol and registration, "
    "and the availability of data and code."
)


@dataclass
class Manuscript:
    """The blocks of each section. `abstract`, `methods` and `results` map a subheading (or "") to its blocks."""

    summary: list[Paragraph] = field(default_factory=list)
    """The paragraphs of the answer, which are the Abstract's Results if the notebook wrote no Abstract."""
    abstract: dict[str, list[str]] = field(default_factory=dict)
    methods: dict[str, list[Block]] = field(default_factory=dict)
    results: dict[str, list[Block]] = field(default_factory=dict)
    limitations: list[Block] = field(default_factory=list)
    supplement: list[Block] = field(default_factory=list)

    def assemble(self) -> dict[str, list[Block]]:
        """Return heading -> blocks in reading order, with numbered citations. The title page's heading is empty."""
        methods = _flatten_subsections(self.methods)
        results = _flatten_subsections(_move_after_first_mention(self.results))
        results += _mention_remaining_items([*methods, *results], [*results, *self.supplement])
        sections: dict[str, list[Block]] = {
            "": [AuthorPrompt(_TITLE_PAGE_PROMPT)],
            "Abstract": self._assemble_abstract(),
            "Introduction": [AuthorPrompt(_INTRODUCTION_PROMPT)],
            "Methods": methods,
            "Results": results,
            "Discussion": [AuthorPrompt(_DISCUSSION_PROMPT)],
            "Declarations": [AuthorPrompt(_DECLARATIONS_PROMPT)],
            "References": [],
            SUPPLEMENT: self.supplement,
        }
        if self.limitations:
            sections["Discussion"] += [Heading("Limitations"), *self.limitations]
        numbering = CitationNumbering()
        sections = {
            heading: [map_text(block, numbering.render) for block in blocks] for heading, blocks in sections.items()
        }
        if numbering.references:
            sections["References"] = [Points(numbering.references, is_numbered=True)]
        return {heading: blocks for heading, blocks in sections.items() if blocks}

    def _assemble_abstract(self) -> list[Block]:
        blocks: list[Block] = []
        extra_headings = [heading for heading in self.abstract if heading not in _ABSTRACT_ORDER]
        for heading in (_ABSTRACT_ORDER[0], *extra_headings, *_ABSTRACT_ORDER[1:]):
            if heading in self.abstract:
                blocks.append(Paragraph(" ".join(self.abstract[heading]), run_in_heading=heading))
            elif heading == "Results" and self.summary:
                first, *others = self.summary
                blocks += [replace(first, run_in_heading=heading), *others]
            else:
                blocks.append(AuthorPrompt(_ABSTRACT_PROMPTS.get(heading, f"Summarise the {heading}."), heading))
        return blocks


def map_text(block: Block, function: Callable[[str], str]) -> Block:
    """Apply `function` to each text of the block that can hold a citation."""
    match block:
        case Paragraph():
            return replace(block, text=function(block.text))
        case Points():
            return replace(block, items=[function(item) for item in block.items])
        case Picture():
            return replace(block, caption=function(block.caption))
        case Table():
            return replace(block, caption=function(block.caption), notes=tuple(map(function, block.notes)))
    return block


def merge_labels(text: str) -> str:
    """Cite several items as a journal does: "Table 2, Table 3 and Figure 1" becomes "Tables 2 and 3 and Figure 1"."""

    def merge(match: re.Match) -> str:
        phrases = []
        for noun, labels in groupby(re.findall(r"(Table|Figure) (S?\d+)", match[0]), itemgetter(0)):
            numbers = [number for _, number in labels]
            phrases.append(f"{noun}{'s' * (len(numbers) > 1)} {join_words(numbers)}")
        return join_words(phrases)

    return re.sub(rf"{_LABEL}(?:, {_LABEL})* and {_LABEL}(?=[.,;)])", merge, text)


def _flatten_subsections(subsections: dict[str, list[Block]]) -> list[Block]:
    blocks = list(subsections.get("", []))
    for heading, content in subsections.items():
        if heading and content:
            blocks += [Heading(heading), *content]
    return blocks


def _find_labels(block: Block) -> list[str]:
    return re.findall(_LABEL, block.text) if isinstance(block, Paragraph) else []


def _move_after_first_mention(subsections: dict[str, list[Block]]) -> dict[str, list[Block]]:
    """A notebook shows a table before the paragraph that cites it; a journal prints it after."""
    blocks = [block for content in subsections.values() for block in content]
    mentioned = {label for block in blocks for label in _find_labels(block)}
    pending = {
        block.label: block for block in blocks if isinstance(block, Table | Picture) and block.label in mentioned
    }
    moved = set(pending)
    arranged: dict[str, list[Block]] = {heading: [] for heading in subsections}
    for heading, content in subsections.items():
        for block in content:
            if not (isinstance(block, Table | Picture) and block.label in moved):
                arranged[heading].append(block)
                arranged[heading] += [pending.pop(label) for label in _find_labels(block) if label in pending]
    return arranged


def _mention_remaining_items(text: Iterable[Block], items: Iterable[Block]) -> list[Block]:
    """A sentence that cites each table and figure that `text` does not."""
    mentioned = {label for block in text for label in _find_labels(block)}
    labels = [block.label for block in items if isinstance(block, Table | Picture) and block.label not in mentioned]
    phrases = []
    for prefix in ("", "S"):
        for noun in ("Table", "Figure"):
            numbers = [int(match[1]) for label in labels if (match := re.fullmatch(rf"{noun} {prefix}(\d+)", label))]
            if numbers:
                phrases.append(f"{noun}{'s' if len(numbers) > 1 else ''} {join_words(format_ranges(numbers, prefix))}")
    return [Paragraph(f"Further details are given in {join_words(phrases)}.")] if phrases else []
