import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_estimator

from tabfit.features.catalog import STEPS
from tabfit.features.transformers.base import Transformer
from tabfit.features.transformers.date_parts import DateParts

BUILT_IN_TRANSFORMERS = {
    name: transformer
    for name, spec in STEPS.items()
    if isinstance(transformer := spec.factory(), Transformer)
    and spec.min_columns <= 2  # Most of the checks' tables have two or three columns.
}
# As with scikit-learn's own TargetEncoder, fit_transform hides each row's target from itself.
CROSS_FITTED = dict.fromkeys(
    ["check_transformer_general", "check_transformer_data_not_an_array"], "cross-fitted"
)


@pytest.mark.filterwarnings("ignore:.*does not inherit from")
@pytest.mark.parametrize("name", BUILT_IN_TRANSFORMERS)
def test_our_transformers_pass_the_estimator_checks(name):
    expected_failures = (
        CROSS_FITTED if name in ("target_encoding", "text", "place", "moment") else {}
    )
    results = check_estimator(
        BUILT_IN_TRANSFORMERS[name], expected_failed_checks=expected_failures, on_fail=None
    )
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert not failed
    assert sum(result["status"] == "passed" for result in results) > 30


def test_date_parts_agree_with_the_calendar():
    dates = pd.date_range("1899-12-25", "2101-01-05", periods=5000).floor("h")
    days = ((dates - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy()
    parts = ["year", "month", "day", "day_of_year", "weekday", "hour"]
    expected = [getattr(dates, part.replace("weekday", "day_of_week")) for part in parts]
    np.testing.assert_allclose(DateParts(parts).fit_transform(days[:, None]).T, expected, atol=1e-4)
