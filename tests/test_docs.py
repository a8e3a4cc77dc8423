"""What the README and the docs show must work as it is written."""

import re
import shlex
import shutil

import pandas as pd
import pytest
from ruamel.yaml import YAML

from tabfit.cli.app import app
from tabfit.common.settings import load_params
from tabfit.project.validation import check_params
from tabfit.registry.promotion import promote_model
from tests.support.databases import write_table
from tests.support.lifecycle import NO_FEATURE_SEARCH, remove_report_stages
from tests.support.projects import QUICK, ROOT, Project
from tests.support.tables import make_sales

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def list_code_blocks(page, *languages):
    code_blocks = re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    return [text for language, text in code_blocks if language in languages]


def list_commands(page):
    """A command continues after a backslash, and inside double quotes."""
    text = "".join(list_code_blocks(page, "sh", "console")).replace("\\\n", "")
    return re.sub(r'"[^"]*"', lambda match: match[0].replace("\n", " "), text).splitlines()


def test_every_tabfit_command_parses():
    invocations = [
        shlex.split(arguments, comments=True)
        for page in PAGES
        for line in list_commands(page)
        for arguments in re.findall(r"(?:^|&& |\| )tabfit ([^|&]*)", line)
    ]
    assert len(invocations) > 25
    for arguments in invocations:
        assert app.parse_args(arguments, exit_on_error=False)[0].__name__ == arguments[0]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_the_examples_of_parameters_are_valid():
    steps, candidates, spaces = map(
        YAML(typ="safe").load, list_code_blocks("docs/parameters.md", "yaml")
    )
    examples = {"preprocess": steps, "compare": candidates, "tune": spaces}
    check_params(load_params(ROOT / "params.yaml") | examples)
    check_params(load_params(ROOT / "examples/book.yaml"))


@pytest.mark.slow
def test_the_commands_that_use_a_model_run(finished, tmp_path):
    project, new = finished.copy(tmp_path / "project"), make_sales(300, seed=1)
    new.to_csv(project.directory / "new.csv", index=False)
    lines = [*list_commands("README.md"), *list_commands("docs/predicting.md")[:1]]
    for line in lines:
        if re.match(r"tabfit (predict|promote|monitor)", line):
            project.run("sh", "-c", line)
    assert len(pd.read_csv(project.directory / "predicted.csv")) == 300
    assert len(pd.read_excel(project.directory / "predicted.xlsx", engine="openpyxl")) == 300
    assert project.json("reports/monitor.json")["blame"] == []


@pytest.mark.slow
def test_an_earlier_version_reaches_a_server_through_a_new_shared_remote(
    promoted_project, model, tmp_path
):
    project, parent = promoted_project, Project(tmp_path)
    new = make_sales(5, seed=1)
    expected = model.predict(new)
    promote_model(0.02, "a second version")
    parent.run("git", "clone", "--quiet", "--bare", "project", "origin.git")
    project.run("git", "remote", "add", "origin", tmp_path / "origin.git")
    project.run("git", "push", "--quiet", "--set-upstream", "origin", "HEAD")
    (steps,) = [
        block for block in list_code_blocks("docs/deployment.md", "sh") if "dvc remote" in block
    ]
    project.run("sh", "-ec", steps.replace("/mnt", str(tmp_path)))
    shutil.rmtree(project.directory)

    parent.run("git", "clone", "--quiet", "origin.git", "server")
    new.to_csv(tmp_path / "new.csv", index=False)
    Project(tmp_path / "server").run("sh", "-c", "tabfit predict ../new.csv --model v1 >../out.csv")
    assert pd.read_csv(tmp_path / "out.csv")["prediction"].to_numpy() == pytest.approx(expected)


def test_the_python_examples_run(finished, monkeypatch):
    monkeypatch.chdir(finished.directory)
    names = {"frame": make_sales(5, seed=1)}
    for block in list_code_blocks("docs/predicting.md", "python"):
        exec(block, names)
    assert len(names["comparables"].find(names["frame"], count=5)[0]) == 5


@pytest.mark.slow
def test_the_valuation_runs_from_two_tables_to_a_value_for_every_parcel(sqlite_url, tmp_path):
    names = {"sold": "sale_date", "size": "living_area", "kind": "property_type"}
    table = make_sales(400).sample(frac=1, random_state=0).rename(columns=names)
    table["parcel_id"] = [f"{index:06}" for index in range(len(table))]
    parcels = table.drop(columns=["sale_date", "price", "noise"])
    sales = table[["parcel_id", "sale_date", "price"]][:300].assign(arms_length=True)
    sales.loc[sales.index[:20], ["price", "arms_length"]] = 1, False
    sales["sale_date"] = (pd.to_datetime(sales["sale_date"]) + pd.Timedelta(days=450)).dt.date
    write_table(sqlite_url, "parcels", parcels)
    write_table(sqlite_url, "sales", sales)
    select, train, value, refresh = list_code_blocks("docs/valuation.md", "sh")

    Project(tmp_path).run("sh", "-ec", select)
    project = remove_report_stages(Project(tmp_path / "valuation"), keep=["refit"])
    project.set(QUICK | NO_FEATURE_SEARCH)
    project.run("sh", "-ec", train + value)
    values = pd.read_csv(project.directory / "values.csv", dtype={"comparable_3_parcel_id": str})
    assert len(values) == len(parcels)
    assert (values["prediction"] / table["price"].to_numpy() - 1).abs().mean() < 0.1
    assert values["comparable_3_parcel_id"].isin(sales["parcel_id"][20:]).all()

    write_table(sqlite_url, "sales", sales[::-1])
    output = project.run("sh", "-ec", refresh)
    assert "rows of a query on sqlite:///" in output
    assert "Nothing to do" in output
    assert "Running stage" not in output
    assert not project.run("git", "status", "--porcelain")
