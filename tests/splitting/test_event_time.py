import numpy as np
import pytest

from tabfit.splitting.event_time import choose_forward_time
from tests.support.tables import make_sales, parse_frame

TABLE = make_sales(200)


@pytest.mark.parametrize(
    ("name", "is_event"),
    [("sold", True), ("Datum", True), ("date_of_birth", False), ("BuildDate", False)],
)
def test_only_an_event_time_makes_validation_run_forward(name, is_event):
    frame, schema = parse_frame(TABLE.rename(columns={"sold": name}))
    assert choose_forward_time(frame, schema) == (name if is_event else None)


def test_unnamed_dates_that_span_generations_are_no_event_time():
    days = np.random.default_rng(0).integers(0, 60 * 365, 200).astype("m8[D]")
    table = TABLE.drop(columns="sold").assign(date=np.datetime64("1940-01-01") + days)
    assert choose_forward_time(*parse_frame(table)) is None


def test_folds_follow_how_the_test_dates_lie():
    frame, schema = parse_frame(TABLE)
    assert choose_forward_time(frame[:150], schema, frame[150:]) == "sold"
    assert choose_forward_time(frame[::2], schema, frame[1::2]) is None
