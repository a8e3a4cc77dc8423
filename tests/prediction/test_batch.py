import csv
import io
import resource
import shutil
import signal
import stat
import subprocess
import time
from contextlib import contextmanager

import numpy as np
import openpyxl
import pandas as pd
import pyarrow.parquet as pq
import pytest

from tabfit import TabfitError
from tabfit.cli.predict import predict as run_predict_command
from tabfit.io.readers import json_lines, parquet
from tabfit.modeling.comparables import Comparables
from tabfit.prediction.batch import BatchOptions, predict_file
from tabfit.prediction.summary import BatchSummary
from tests.support.projects import ENVIRONMENT, Project
from tests.support.tables import make_sales

ADDED_COLUMNS = ["prediction", "lower", "upper", "warnings"]
FRAME_WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path, index=False),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
}
FRAME_READERS = {
    "csv": lambda path: pd.read_csv(path, dtype={"code": str}),
    "parquet": pd.read_parquet,
    "xlsx": lambda path: pd.read_excel(path, engine="openpyxl", dtype={"code": str}),
    "jsonl": lambda path: pd.read_json(path, lines=True, dtype=False),
}


@pytest.fixture
def frame():
    frame = make_sales(20, seed=1).assign(code=[f"{n:03}" for n in range(20)])
    frame.loc[1, "size"], frame.loc[2, "kind"], frame.loc[3, "kind"] = np.nan, None, "castle"
    return frame


@pytest.fixture
def predict(model, tmp_path):
    def predict_rows(frame, source="csv", output="csv", **options):
        path, output_path = tmp_path / f"in.{source}", tmp_path / f"output_path.{output}"
        path.write_text(frame) if isinstance(frame, str) else FRAME_WRITERS[source](frame, path)
        return predict_file(model, path, output_path, BatchOptions(**options)), output_path

    return predict_rows


@pytest.mark.parametrize("output", FRAME_READERS)
@pytest.mark.parametrize("source", FRAME_WRITERS)
def test_every_format_keeps_its_rows_and_agrees_with_python(
    model, frame, predict, source, output, monkeypatch
):
    for reader in (json_lines, parquet):
        monkeypatch.setattr(reader, "BATCH_ROWS", 7)
    summary, output_path = predict(frame, source, output)
    result, expected = FRAME_READERS[output](output_path), model.predict_details(frame)
    assert list(result) == [*frame, *ADDED_COLUMNS]
    assert result["code"].tolist() == frame["code"].tolist()
    np.testing.assert_allclose(result["noise"].astype(float), frame["noise"], rtol=1e-12)
    np.testing.assert_allclose(result[ADDED_COLUMNS[:3]], expected[ADDED_COLUMNS[:3]], rtol=1e-6)
    assert result["warnings"].fillna("").tolist() == expected["warnings"].tolist()
    assert summary == BatchSummary(20, 0, (expected["warnings"] != "").sum())


def test_csv_keeps_names_values_and_empty_rows_as_they_were_written(predict):
    text = (
        ",sold,Size ,rooms,kind,latitude,longitude,noise,note,note\n"
        '007,2021-03-01,080.50,3,FLAT ,47.5,8.5,-0.10,"a, ""b""\nc",NA\n'
        ",,,,,,,,,\n"
        "1e5,2021-03-01,1.0e2,3,flat,47.5,8.5,?,é,null\n"
    )
    with predict(text)[1].open(newline="") as file:
        assert [row[:-4] for row in csv.reader(file)] == list(csv.reader(io.StringIO(text)))


def test_parquet_keeps_its_types(frame, predict, tmp_path):
    frame = frame.assign(
        sold=pd.to_datetime(frame["sold"], utc=True),
        kind=frame["kind"].astype("category"),
        rooms=frame["rooms"].astype("int8"),
        id=pd.array([2**62 + 1, None] * 10, "Int64"),
    )
    output_path = predict(frame, "parquet", "parquet")[1]
    assert pq.read_table(output_path, columns=list(frame)).equals(
        pq.read_table(tmp_path / "in.parquet")
    )


def test_a_csv_files_numbers_reach_excel_as_numbers_and_its_codes_as_text(frame, predict):
    frame = frame.head(2).assign(
        noise=["-0.50", "high"], change=["-5", "2.5"], part=["1.10", "1.1"]
    )
    sheet = openpyxl.load_workbook(predict(frame, output="xlsx")[1]).active
    columns = {name: values for name, *values in sheet.iter_cols(values_only=True)}
    assert columns["noise"] == [-0.5, "high"]
    assert columns["change"] == [-5, 2.5]
    assert columns["part"] == ["1.10", "1.1"]
    assert columns["code"] == ["000", "001"]


def test_an_invalid_value_affects_only_its_own_row(frame, predict):
    frame = frame.astype({"size": object})
    frame.loc[5, "size"], frame.loc[6, "sold"] = "big", "someday"
    summary, output_path = predict(frame)
    result = pd.read_csv(output_path)
    assert result.index[result["prediction"].isna()].tolist() == [5, 6]
    assert result.loc[5, ["size", "warnings"]].tolist() == ["big", 'size: "big" is not a number']
    assert summary.invalid_count == 2
    assert 'row 6, size: "big"' in str(summary)


def test_added_columns_get_a_prefix_if_the_input_has_their_names(frame, predict):
    result = pd.read_csv(predict(frame.assign(lower="mine"))[1])
    assert list(result)[-5:] == ["lower", *(f"tabfit_{name}" for name in ADDED_COLUMNS)]
    assert set(result["lower"]) == {"mine"}
    assert pd.read_csv(predict(result)[1]).columns[-1] == "tabfit_tabfit_warnings"


def test_effects_recover_the_true_causes(frame, predict):
    result = pd.read_csv(predict(frame, explain=True)[1])
    total = result["base"] + result.filter(like="effect_").sum(axis=1)
    np.testing.assert_allclose(total, result["prediction"], rtol=1e-6)
    result = result.dropna(subset="size")
    assert np.polyfit(result["size"], result["effect_size"], 1)[0] == pytest.approx(3, rel=0.25)
    assert result["effect_noise"].abs().mean() < 0.1 * result["effect_size"].abs().mean()


@pytest.mark.parametrize("output", ["csv", "parquet", "xlsx"])
def test_a_header_alone_gives_a_header_alone(frame, predict, output):
    summary, output_path = predict(frame.head(0), output=output)
    assert (summary, list(FRAME_READERS[output](output_path))) == (
        BatchSummary(),
        [*frame, *ADDED_COLUMNS],
    )


def test_bad_input_is_named_and_leaves_the_earlier_output(model, frame, predict, tmp_path):
    output_path = predict(frame)[1]
    earlier = output_path.read_bytes()
    with pytest.raises(TabfitError, match='lack the column "size"'):
        predict(frame.drop(columns="size"))
    with pytest.raises(TabfitError, match='does not write "pdf"'):
        predict(frame, output="pdf")
    with pytest.raises(TabfitError, match="is the input too"):
        predict_file(model, output_path, output_path, BatchOptions())
    assert output_path.read_bytes() == earlier
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "output_path.csv"]


def test_a_private_output_stays_private_and_a_link_stays_a_link(frame, predict, tmp_path):
    (real := tmp_path / "real.csv").touch(0o600)
    (tmp_path / "output_path.csv").symlink_to(real)
    assert predict(frame)[1].is_symlink()
    assert (len(pd.read_csv(real)), stat.S_IMODE(real.stat().st_mode)) == (20, 0o600)


@contextmanager
def limit_file_size(size):
    """A write that takes a file beyond `size` bytes fails, as it does on a full disk."""
    original_limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, original_limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, original_limits)


@pytest.mark.parametrize("output", FRAME_READERS)
def test_a_full_disk_leaves_the_earlier_output_intact(model, frame, predict, output, tmp_path):
    output_path = predict(frame, output=output)[1]
    earlier = output_path.read_bytes()
    make_sales(2000).to_csv(tmp_path / "in.csv")
    with pytest.raises(OSError, match="too large"), limit_file_size(30_000):
        predict_file(model, tmp_path / "in.csv", output_path, BatchOptions())
    assert output_path.read_bytes() == earlier
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("stop_signal", [signal.SIGKILL, signal.SIGTERM])
def test_a_kill_in_mid_batch_leaves_the_earlier_output_intact(finished, tmp_path, stop_signal):
    pd.concat([make_sales(1000)] * 1000).to_parquet(tmp_path / "in.parquet", index=False)
    (output_path := tmp_path / "output_path.csv").write_text("earlier")
    command = ["tabfit", "predict", tmp_path / "in.parquet", "-o", output_path]
    with subprocess.Popen(command, cwd=finished.directory, env=ENVIRONMENT) as process:
        while not any(partial.stat().st_size for partial in tmp_path.glob(".*.partial")):
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(stop_signal)
    assert process.returncode != 0
    assert output_path.read_text() == "earlier"
    assert stop_signal == signal.SIGKILL or not list(tmp_path.glob(".*.partial"))


def test_the_command_works_in_a_pipe_outside_any_project(finished, model, frame, tmp_path):
    path = finished.directory / "models/model.joblib"
    process = subprocess.run(
        ["tabfit", "predict", "-", "--model", path, "--format", "jsonl"],
        input=frame.to_csv(index=False, sep=";", decimal=","),
        cwd=tmp_path,
        env=ENVIRONMENT,
        capture_output=True,
        text=True,
        check=True,
    )
    result = pd.read_json(io.StringIO(process.stdout), lines=True)
    np.testing.assert_allclose(result["prediction"], model.predict(frame), rtol=1e-6)
    assert f"Model: {path}" in process.stderr
    assert "Predicted 20 of 20 rows" in process.stderr


def test_the_command_says_where_it_found_no_model(tmp_path):
    output = Project(tmp_path).run("tabfit", "predict", "rows.csv", status=2)
    assert "no model at models/model.joblib" in output


def test_comparables_follow_the_file_format_and_the_date(finished, model, frame, predict):
    search = Comparables(model, pd.read_parquet(finished.directory / "data/split/train.parquet"))
    expected = search.build_columns(frame.assign(sold="2023-01-01"), 2)
    frame = frame.drop(columns="sold")
    text = frame.to_csv(sep=";", decimal=",", index=False) + "big;3;flat;47,5;8,5;0,1;400;020\n"
    _, output = predict(text, as_of="2023-01-01", comparables=search, comparable_count=2)
    result = pd.read_csv(output)
    assert list(result) == [*frame, *ADDED_COLUMNS, *expected]
    for name in ("comparable_1_price", "comparable_2_price", "comparable_2_distance"):
        np.testing.assert_allclose(result[name], [*expected[name], np.nan])


def test_comparables_need_the_training_rows(finished, frame, tmp_path):
    model_path = shutil.copy(finished.directory / "models/model.joblib", tmp_path)
    frame.to_csv(tmp_path / "new.csv", index=False)
    with pytest.raises(TabfitError, match="was trained on are not in its project"):
        run_predict_command(str(tmp_path / "new.csv"), model=model_path, comparables=2)
