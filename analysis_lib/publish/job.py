"""One notebook with one set of parameters."""

import copy
import hashlib
import json
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import jupytext
import nbformat
from nbformat import NotebookNode

from .. import PROJECT
from ..checksum import compute_checksum
from ..errors import InputError, format_suggestion
from ..parameter_types import InputFile, InputPath
from .conditions import is_applicable, should_replicate
from .parameters import Declared, parse_parameters_cell

_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def list_studies() -> list[str]:
    """The name of every notebook: lessons, studies and reports."""
    return sorted(_find_scripts())


def is_report(study: str) -> bool:
    return _find_scripts()[study].parent.name == "reports"


def _find_scripts() -> dict[str, Path]:
    directories = PROJECT / "notebooks", PROJECT / "notebooks" / "reports"
    return {script.stem: script for directory in directories for script in directory.glob("[!.]*.py")}


def get_tags(cell: NotebookNode) -> list[str]:
    return cell.metadata.get("tags", [])


def read_notebook(study: str) -> NotebookNode:
    if study not in list_studies():
        raise InputError(f"There is no study '{study}'. {format_suggestion(study, list_studies())}")
    return copy.deepcopy(_parse_script(_find_scripts()[study].read_text(encoding="utf-8")))


@cache
def _parse_script(script: str) -> NotebookNode:
    cells = jupytext.reads(script, fmt="py:percent").cells
    for index, cell in enumerate(cells):
        cell.id = f"cell-{index}"
        cell.metadata = {"tags": get_tags(cell)}
        if "own-data" in get_tags(cell):
            raise InputError("The cell tag `own-data` is now `example-data`. Rename it in the notebook's script.")
    return nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": _KERNEL, "language_info": {"name": "python"}})


@cache
def read_declared_parameters(study: str) -> Declared:
    return parse_parameters_cell(
        next(cell.source for cell in read_notebook(study).cells if "parameters" in get_tags(cell))
    )


@dataclass(frozen=True)
class Job:
    study: str
    parameters: dict[str, Any]
    quick: bool = False
    figure_formats: tuple[str, ...] = ("png", "pdf")
    """The formats in which figures are rendered. Without "png", the report and notebook show no figures."""

    @classmethod
    def from_parameters(cls, study: str, given: Mapping[str, Any], quick: bool = False) -> Job:
        """A job with the validated values in `given`, and the notebook's defaults for the rest."""
        declared = read_declared_parameters(study)
        values = {name: parameter.quick if quick else parameter.default for name, parameter in declared.items()}
        values |= given
        if "replicate" in values:
            values["replicate"] = should_replicate(values)
        return cls(study, values, quick)

    @property
    def has_user_data(self) -> bool:
        return bool(self.parameters.get("data")) or is_report(self.study)

    @property
    def hides_values(self) -> bool:
        """Whether only what a `Report` shows is kept: another output might expose rows of the user's file."""
        return self.has_user_data or bool(self.list_files(InputFile))

    def get_public_parameters(self) -> dict[str, Any]:
        """The parameters with each file reduced to its name."""
        declared = read_declared_parameters(self.study)
        return {
            name: Path(value).name if declared[name].is_file and value else value
            for name, value in self.parameters.items()
        }

    def list_files(self, file_type: Any) -> list[Path]:
        """The files given to parameters of type `InputFile`, or of `OutputFile`."""
        declared = read_declared_parameters(self.study)
        given = [
            Path(value) for name, value in self.parameters.items() if value and declared[name].accepts_type(file_type)
        ]
        if file_type == InputFile:
            for name, value in self.parameters.items():
                if value and declared[name].accepts_type(InputPath):
                    path = Path(value)
                    given += sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]
        return given

    def build_notebook(self) -> NotebookNode:
        """An unexecuted notebook of the cells that apply to this job."""
        notebook = read_notebook(self.study)
        notebook.cells = [cell for cell in notebook.cells if is_applicable(get_tags(cell), self.parameters)]
        return notebook

    def compute_fingerprint(self) -> str:
        """Changes with the code, parameters, data or library, but not with the prose."""
        code = [cell.source for cell in self.build_notebook().cells if cell.cell_type == "code"]
        inputs = list(map(compute_checksum, self.list_files(InputFile)))
        settings = [self.get_public_parameters(), self.quick, self.figure_formats]
        return compute_digest([code, settings, inputs, _fingerprint_library()])


def compute_digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


@cache
def _fingerprint_library() -> list[str]:
    code = Path(__file__).parents[1].rglob("*.py")
    data = (path for path in (PROJECT / "data").iterdir() if path.is_file() and path.suffix != ".md")
    files = sorted([*(path for path in code if "_project" not in path.parts), *data])
    # The directory names include each package's version, and reading the metadata would slow every start.
    packages = {record.name for directory in sys.path for record in Path(directory).glob("*.dist-info")}
    return [*map(compute_checksum, files), *sorted(packages)]
