"""Each finding's edits, applied to a real project, resolve it and have the promised effect."""

import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML

from tabfit import load
from tabfit.common.settings import load_params
from tabfit.evaluation.audit import AuditFinding
from tabfit.project.validation import check_params
from tests.support.projects import Project
from tests.support.stages import run_stage
from tests.support.tables import make_sales

TABLE = make_sales(400)
PRICE, ROWS = TABLE["price"], TABLE.index
UNIFORM = np.random.default_rng(0).random(len(TABLE))
CAP = PRICE.quantile(0.75) + 1e-11  # It has more digits than a message shows.
HOUSES = TABLE.assign(house_id=(UNIFORM * 250).astype(int) + 1000)
TREND = TABLE.assign(price=PRICE + ROWS / 2)
COPIES = TABLE.loc[ROWS.repeat(1 + (ROWS % 4 == 0))]
TRANSACTIONS = TABLE.loc[ROWS[:200].repeat(2)].assign(noise=UNIFORM)
TAX_RATES = TABLE["kind"].map({"flat": 0.2, "terrace": 0.3, "villa": 0.1})
GROUP_SPLIT = {"split.method": "group", "split.group": "house_id"}


def read_split(project):
    return [
        pd.read_parquet(project.directory / f"data/split/{n}.parquet") for n in ("train", "test")
    ]


def train_model(project):
    for name in ("preprocess", "compare", "tune", "train"):
        run_stage(project, name, "trees")
    return load(project.directory / "models/model.joblib")


def count_dropped_rows(project):
    run_stage(project, "preprocess")
    return project.json("reports/features.json")["dropped_rows"]


def is_unused(name):
    return lambda project: name not in train_model(project).importance


def is_separated(*names):
    def check_overlap(project):
        train, test = read_split(project)
        return train[[*names]].merge(test[[*names]]).empty

    return check_overlap


def is_masked(name, value):
    def check_values(project):
        values = read_split(project)[0][name]
        return values.hasnans and not values.astype(str).str.startswith(str(value)).any()

    return check_values


def drops_targets(is_match):
    def check_count(project):
        return count_dropped_rows(project) == is_match(read_split(project)[0]["price"]).sum() > 0

    return check_count


def has_later_test_rows(project):
    train, test = read_split(project)
    return train["sold"].max() < test["sold"].min()


def predicts_beyond_cap(project):
    details = train_model(project).predict_details(TABLE)
    return details["upper"].max() > CAP and drops_targets(lambda y: y == CAP)(project)


def minimizes_mae(project):
    return train_model(project).plan["compare"]["metric"] == "mae"


def keeps_steps_after_log(project):
    steps = load_params(project.directory / "params.yaml")["preprocess"]["steps"]
    first_step = train_model(project).plan["preprocess"]["steps"][0]
    return (first_step["use"], first_step["columns"], steps[-1]) == (
        "log",
        ["lot"],
        {"use": "auto"},
    )


# Each case has the finding's code, the table, changes to params.yaml, and the promised effect.
CASES = {
    "exact leak": ("leak", TABLE.assign(paid=PRICE * 1.2), {}, is_unused("paid")),
    "rate per category": (
        "leak",
        TABLE.assign(tax=(PRICE * TAX_RATES).round(2)),
        {},
        is_unused("tax"),
    ),
    "constant": ("constant", TABLE.assign(country="CH"), {}, is_unused("country")),
    "serial": ("id_as_feature", TABLE.assign(invoice=5000 + 3 * ROWS), {}, is_unused("invoice")),
    "transactions": ("transactions", TRANSACTIONS, {}, is_separated("sold", "price")),
    "entities": ("repeated_entities", HOUSES, {}, is_separated("house_id")),
    "duplicates": ("duplicates", COPIES, {}, is_separated("noise", "size")),
    "duplicates with ids": (
        "duplicates",
        COPIES.assign(sale_id=np.arange(len(COPIES)) * 3 + 7),
        {"split.method": "hash"},
        is_separated("noise", "size"),
    ),
    "trend": ("time_trend", TREND, {}, has_later_test_rows),
    "trend in groups": (
        "time_trend",
        HOUSES.assign(price=TREND["price"]),
        GROUP_SPLIT,
        has_later_test_rows,
    ),
    "number sentinel": (
        "sentinel",
        TABLE.assign(size=TABLE["size"].mask(UNIFORM < 0.1, -999)),
        {},
        is_masked("size", -999),
    ),
    "date sentinel": (
        "sentinel",
        TABLE.assign(sold=TABLE["sold"].mask(UNIFORM < 0.1, "9999-12-31")),
        {},
        is_masked("sold", 9999),
    ),
    "input spike": (
        "spike",
        TABLE.assign(size=TABLE["size"].mask(UNIFORM < 0.15, 77.75)),
        {},
        is_masked("size", 77.75),
    ),
    "target spike": (
        "spike",
        TABLE.assign(price=PRICE.mask(UNIFORM < 0.1, 400)),
        {},
        drops_targets(lambda y: y == 400),
    ),
    "cap": ("capped_target", TABLE.assign(price=PRICE.clip(upper=CAP)), {}, predicts_beyond_cap),
    "power of ten": (
        "power_of_ten",
        TABLE.assign(price=PRICE.mask(ROWS % 100 == 7, PRICE * 100)),
        {},
        drops_targets(lambda y: y > 10_000),
    ),
    "target tail": ("heavy_tail", TABLE.assign(price=np.exp(PRICE / 90)), {}, minimizes_mae),
    "input tail": (
        "heavy_tail",
        TABLE.assign(lot=np.exp(3 * TABLE["noise"])),
        {},
        keeps_steps_after_log,
    ),
}


def audit_project(project, code):
    for name in ("download", "split", "explore"):
        run_stage(project, name)
    findings = map(AuditFinding.from_json, project.json("reports/audit.json"))
    (finding,) = [finding for finding in findings if finding.code == code]
    return finding


def apply_edit(project, edit):
    current = load_params(project.directory / "params.yaml")
    for name in edit.key.split("."):
        current = (current or {}).get(name)
    project.set(
        {edit.key: [*(current or []), *edit.value] if edit.operation == "add" else edit.value}
    )


@pytest.mark.parametrize("case", CASES)
def test_the_edits_resolve_their_finding_and_have_their_effect(case, tmp_path):
    code, table, changes, has_effect = CASES[case]
    (tmp_path / "data/raw").mkdir(parents=True)
    table.to_csv(tmp_path / "data/raw/table.csv", index=False)
    params = {
        "data": {"source": "data/raw/table.csv", "target": "price"},
        "split": {"method": "random", "folds": 2},
        "preprocess": {"trend": "none"},
        "compare": {"preset": "fast", "candidates": {"trees": {"learner": "xgboost"}}},
    }
    YAML().dump(params, tmp_path / "params.yaml")
    project = Project(tmp_path)
    project.set(changes)

    before = audit_project(project, code)
    assert not before.is_resolved
    for edit in before.edits:
        assert edit.key in before.fix
        apply_edit(project, edit)
    check_params(load_params(tmp_path / "params.yaml"))
    after = audit_project(project, code)
    assert (after.is_resolved, after.columns, after.edits) == (True, before.columns, [])
    assert has_effect(project)
