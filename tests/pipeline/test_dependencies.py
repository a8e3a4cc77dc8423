"""dvc.yaml and pyproject.toml must list everything that the code imports."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
import yaml

from tests.support.projects import ROOT

STAGES = {
    name: stage.get("do", stage)
    for name, stage in yaml.safe_load((ROOT / "dvc.yaml").read_text())["stages"].items()
}


def walk_nodes(path):
    return ast.walk(ast.parse((ROOT / path).read_text()))


def list_imported_modules(path):
    """Yield each module that the file may import, lazily or not, with its parent packages."""
    for node in walk_nodes(path):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                parts = [*(getattr(node, "module", None) or "").split("."), *alias.name.split(".")]
                parts = list(filter(None, parts))
                yield from (parts[:length] for length in range(1, len(parts) + 1))


def find_source_file(module):
    """Return a module's file. A package without code, or with only the public names, has none."""
    file, initializer = Path(*module).with_suffix(".py"), Path(*module, "__init__.py")
    if (ROOT / file).is_file():
        return file
    has_code = (ROOT / initializer).is_file() and any(list_imported_modules(initializer))
    return initializer if has_code and len(module) > 1 else None


def collect_imported_files(path, files):
    for file in filter(None, map(find_source_file, list_imported_modules(path))):
        if file not in files:
            files.add(file)
            collect_imported_files(file, files)
    return files


def normalize_distribution(name):
    return re.sub(r"[-_.]+", "-", re.match(r"[\w.-]+", name)[0]).lower()


def test_imports_are_followed_through_subpackages():
    files = collect_imported_files("stages/explore.py", set())
    assert Path("tabfit/evaluation/audit/__init__.py") in files
    assert Path("tabfit/evaluation/audit/leaks.py") in files


@pytest.mark.parametrize("name", STAGES)
def test_stage_deps_cover_all_imported_code(name):
    script = Path(f"stages/{name}.py")
    files, deps = collect_imported_files(script, {script}), STAGES[name]["deps"]
    assert len(files) > 5
    assert not sorted(str(file) for file in files if not any(map(file.is_relative_to, deps)))


@pytest.mark.parametrize("name", STAGES)
def test_stage_params_cover_the_sections_that_it_reads(name):
    sections = {
        node.args[0].value
        for node in walk_nodes(f"stages/{name}.py")
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "read_settings"
    }
    listed = {key.split(".")[0] for key in STAGES[name].get("params", ())}
    assert sections
    assert sections - {"compute"} <= listed
    assert "compute" not in listed


def test_declared_dependencies_are_exactly_the_imported_ones():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [name for names in project["optional-dependencies"].values() for name in names]
    declared = set(map(normalize_distribution, project["dependencies"] + extras))
    files = [*ROOT.glob("tabfit/**/*.py"), *ROOT.glob("stages/*.py")]
    packages = {module[0] for file in files for module in list_imported_modules(file)}
    packages -= {"tabfit", *sys.stdlib_module_names}
    distributions = packages_distributions()
    imported = {normalize_distribution(distributions[package][0]) for package in packages}
    assert imported == declared
