"""Imports run one way, and the analysis packages neither plot nor know of notebooks."""

import ast
import re
import subprocess
import sys
from functools import cache
from graphlib import TopologicalSorter
from importlib.util import resolve_name

import pytest

from analysis_lib import PROJECT

LIBRARY = PROJECT / "analysis_lib"
# A package may import those on earlier lines, and none on its own line.
LAYERS = [
    {"__init__", "errors", "checksum", "compiled", "progress", "parameter_types"},
    {"data"},
    {"evaluate"},
    {"forest", "resample"},
    {"preprocess"},
    {"regression"},
    {"classify", "survival"},
    {"model"},
    {"rendering"},
    {"report"},
    {"workflows"},
    {"publish"},
    {"cli"},
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}
DISPLAY_PACKAGES = {"matplotlib", "seaborn", "IPython", "nbformat", "docx"}
NOTEBOOKS = sorted((PROJECT / "notebooks").glob("[!.]*.py")) + sorted((PROJECT / "notebooks/reports").glob("[!.]*.py"))
# Any other notebook's workflow has the notebook's name.
SHARED_WORKFLOWS = {"rta": "imbalance", "mental-health": "imbalance"}


def get_module_name(path):
    return ".".join(path.relative_to(PROJECT).with_suffix("").parts).removesuffix(".__init__")


MODULES = {get_module_name(path): path for path in LIBRARY.rglob("*.py") if "_project" not in path.parts}


@cache
def find_imports(module):
    """Includes imports inside functions and those for the type checker alone."""
    package = module if MODULES[module].name == "__init__.py" else module.rpartition(".")[0]
    imports = set()
    for node in ast.walk(ast.parse(MODULES[module].read_bytes())):
        if isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            imports |= {
                f"{source}.{alias.name}" if f"{source}.{alias.name}" in MODULES else source for alias in node.names
            }
        elif isinstance(node, ast.Import):
            imports |= {alias.name for alias in node.names}
    return imports


def get_layer(module):
    return [*module.split("."), "__init__"][1]


@cache
def list_public_names():
    """The qualified names that the packages export, and the modules and names on the manual's library page."""
    names = {f"analysis_lib.{name}" for name in ("PROJECT", "errors", "parameter_types", "data.simulate")}
    for path in LIBRARY.glob("*/__init__.py"):
        for node in ast.parse(path.read_bytes()).body:
            if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__":
                names |= {f"{get_module_name(path)}.{name}" for name in ast.literal_eval(node.value)}
    page = (PROJECT / "book/guide/library.md").read_text("utf-8")
    for path, documented in ast.literal_eval(re.search(r"in (\{.*?\})\.items\(\)", page, re.S)[1]).items():
        module = get_module_name(LIBRARY / path)
        names |= {f"{module}.{name}" for name in documented} or {module}
    return names


def test_packages_import_only_from_earlier_layers():
    violations = [
        (module, imported)
        for module in MODULES
        for imported in find_imports(module) & MODULES.keys()
        if get_layer(imported) != get_layer(module) and DEPTH[get_layer(imported)] >= max(1, DEPTH[get_layer(module)])
    ]
    assert violations == []


def test_workflows_do_not_import_each_other():
    violations = [
        (module, imported)
        for module in MODULES
        for imported in find_imports(module) & MODULES.keys()
        if get_layer(module) == get_layer(imported) == "workflows" and module.split(".")[:3] != imported.split(".")[:3]
    ]
    assert violations == []


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_imports_only_public_names_and_own_workflow(notebook):
    workflow = SHARED_WORKFLOWS.get(notebook.stem, notebook.stem.replace("-", "_"))
    allowed = tuple(f"{name}." for name in [*list_public_names(), f"analysis_lib.workflows.{workflow}"])
    imported = set()
    for node in ast.walk(ast.parse(notebook.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            imported |= {prefix + alias.name for alias in node.names}
    packages = {f"analysis_lib.{name}" for name in DEPTH if (LIBRARY / name).is_dir()}
    library_names = {name for name in imported if name.startswith("analysis_lib.")} - packages
    assert library_names
    assert {name for name in library_names if not f"{name}.".startswith(allowed)} == set()


def test_imports_are_acyclic():
    order = TopologicalSorter({module: find_imports(module) & MODULES.keys() for module in MODULES}).static_order()
    assert set(order) == set(MODULES)


def test_analysis_packages_neither_plot_nor_print():
    analysis = [module for module in MODULES if DEPTH[get_layer(module)] <= DEPTH["model"]]
    assert [
        module for module in analysis if DISPLAY_PACKAGES & {name.split(".")[0] for name in find_imports(module)}
    ] == []
    assert [module for module in analysis if re.search(r"^ *print\(", MODULES[module].read_text("utf-8"), re.M)] == []


def test_cli_defers_slow_imports():
    script = "import sys, analysis_lib.cli; print({'numpy', 'pandas', 'papermill', 'jupytext'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_applying_a_model_defers_slow_imports():
    slow = {"numba", "matplotlib", "sklearn.linear_model", "sklearn.tree", "xgboost"}
    script = f"import sys, analysis_lib.model.apply; print({slow} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_lock_file_has_no_urls():
    assert "://" not in (PROJECT / "requirements.lock").read_text()
