"""The model file holds data only, and says so where it does not."""

import pickle
import shutil
import sys
import zlib

import joblib
import numpy as np
import pytest

import tabfit
from tabfit.features.catalog import STEPS
from tabfit.learners.catalog import LEARNERS
from tabfit.modeling.serialization.model_file import save_model
from tests.stored.make_project import ALL_STEPS, make_table
from tests.support.fitting import fit_test_model
from tests.support.projects import Project
from tests.support.tables import make_sales

AUDIT_SCRIPT = """
import sys
events = []
sys.addaudithook(lambda event, arguments: event == "pickle.find_class" and events.append(arguments))
import tabfit
model = tabfit.load(sys.argv[1])
model.predict_details([model.typical], explain=True)
print(events)
"""


@pytest.fixture(scope="module")
def model_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.joblib"
    save_model(fit_test_model(make_sales(200), "xgboost", steps=[{"use": "place"}]), path, {})
    return path


def save_and_load(model, directory):
    save_model(model, directory / "model.joblib", {})
    return tabfit.load(directory / "model.joblib")


def load_edited(model_path, directory, edit_stored):
    stored = joblib.load(model_path)
    edit_stored(stored)
    joblib.dump(stored, directory / "edited.joblib")
    return tabfit.load(directory / "edited.joblib")


def get_member_fields(stored):
    return stored["model"]["value"]["members"][0]["value"]


def test_loading_a_default_model_resolves_no_global(finished):
    assert finished.run(sys.executable, "-c", AUDIT_SCRIPT, "models/model.joblib").strip() == "[]"


def test_every_built_in_step_is_stored_as_data(tmp_path):
    steps = [{"use": "distance", "columns": ["latitude", "longitude", "size", "noise"]}, *ALL_STEPS]
    assert {step["use"] for step in steps} == set(STEPS)
    model, new = fit_test_model(make_table(200, 0), "ridge", steps=steps), make_table(20, 1)
    loaded = save_and_load(model, tmp_path)
    assert loaded.card["code"] == []
    assert loaded.predict_details(new, True).equals(model.predict_details(new, True))


@pytest.mark.parametrize("learner", LEARNERS)
def test_every_built_in_learner_is_stored_as_data(learner, tmp_path):
    model, new = fit_test_model(make_sales(120), learner), make_sales(20, seed=1)
    np.testing.assert_array_equal(save_and_load(model, tmp_path).predict(new), model.predict(new))


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        ({"steps": [{"use": "place"}]}, "coordinates"),
        ({"steps": [{"use": "moment"}]}, "time and target"),
        ({"steps": [{"use": "impute_neighbours"}]}, "imputed columns"),
        ({"steps": [{"use": "target_encoding"}]}, "mean target"),
        ({"learner": "kernel"}, "each row's features"),
        ({"learner": "svr"}, "some rows' features"),
    ],
)
def test_the_card_discloses_stored_training_data(options, phrase, tmp_path):
    def get_disclosure(learner="ridge", steps=()):
        model = fit_test_model(make_sales(120), learner, steps=steps)
        return "; ".join(save_and_load(model, tmp_path).card["holds"])

    assert phrase in get_disclosure(**options)
    assert get_disclosure() == "the labels of each category"


def test_no_part_stores_a_value_per_row_without_declaring_it(tmp_path):
    row_count = 211
    model = fit_test_model(make_table(row_count, 0), "kernel", steps=ALL_STEPS)
    parts = [step.transformer for step in model.pipeline.steps if step.transformer]
    parts.append(model.members[0].predictor.predictor)
    with_rows = [
        part
        for part in parts
        if any(row_count in getattr(value, "shape", ()) for value in vars(part).values())
    ]
    assert len(with_rows) >= 4
    holds = save_and_load(model, tmp_path).card["holds"]
    assert all(part.stored_training_data in holds for part in with_rows)


def test_a_truncated_file_is_called_damaged(model_path, tmp_path):
    content = model_path.read_bytes()
    (tmp_path / "model.joblib").write_bytes(content[: len(content) // 2])
    with pytest.raises(tabfit.TabfitError, match="damaged"):
        tabfit.load(tmp_path / "model.joblib")


@pytest.mark.parametrize(
    ("edit_stored", "message"),
    [
        (lambda stored: get_member_fields(stored).update(size=1), 'unknown field "size"'),
        (lambda stored: get_member_fields(stored).pop("weight"), 'missing the field "weight"'),
        (lambda stored: stored["model"].update(type="modle"), 'unknown type "modle"'),
        (lambda stored: stored.pop("model"), 'missing the field "model"'),
        (
            lambda stored: stored["card"].update(format=99, libraries={"tabfit": "9.0.0"}),
            r"format 99.*Install.*tabfit==9\.0\.0",
        ),
    ],
)
def test_a_manifest_that_does_not_match_is_refused(model_path, tmp_path, edit_stored, message):
    with pytest.raises(tabfit.TabfitError, match=message):
        load_edited(model_path, tmp_path, edit_stored)


class CreatesDirectory:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return shutil.os.mkdir, (str(self.path),)


@pytest.mark.parametrize("place", ["container", "manifest", "format 1"])
def test_undeclared_code_never_runs(model_path, tmp_path, place):
    code = CreatesDirectory(tmp_path / "ran")
    stored = joblib.load(model_path)
    if place == "container":
        stored["card"]["note"] = code
    elif place == "manifest":
        get_member_fields(stored)["predictor"] = {"type": "code", "value": pickle.dumps(code)}
    else:
        stored["card"]["format"], stored["model"] = 1, pickle.dumps(code)
    (tmp_path / "model.joblib").write_bytes(zlib.compress(pickle.dumps(stored)))
    with pytest.raises(tabfit.TabfitError, match=r"damaged|holds code|is a pickle"):
        tabfit.load(tmp_path / "model.joblib")
    assert not code.path.exists()


def test_a_model_with_code_needs_trust_even_under_the_projects_model_path(finished, tmp_path):
    project = finished.copy(tmp_path / "project")
    model = fit_test_model(make_sales(120), "sklearn.linear_model.Lars")
    save_model(model, project.directory / "models/model.joblib", {})
    make_sales(3).to_csv(tmp_path / "new.csv", index=False)
    assert project.json("models/model.json")["code"] == ["sklearn.linear_model.Lars"]
    refusal = project.run("tabfit", "predict", "../new.csv", status=2)
    assert 'holds code ("sklearn.linear_model.Lars")' in refusal
    assert "--trust-code" in refusal
    arguments = ["new.csv", "--model", "project/models/model.joblib", "--trust-code"]
    assert "Predicted 3 of 3" in Project(tmp_path).run("tabfit", "predict", *arguments)
