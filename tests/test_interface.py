"""`tabfit.load`, as a program uses it."""

import numpy as np
import pandas as pd
import pytest

import tabfit
from tests.support.tables import make_sales


def test_frames_and_records_of_any_types_agree(model):
    rows = make_sales(10, seed=4)
    rows.loc[1, "size"], rows.loc[2, "kind"], rows.loc[3, "sold"] = np.nan, None, None
    expected = model.predict(rows)
    assert expected.shape == (10,)
    for form in (
        rows.to_dict("records"),
        rows.astype("str"),
        rows.convert_dtypes(),
        rows.convert_dtypes(dtype_backend="pyarrow"),
        rows.astype({"kind": "category", "sold": "datetime64[ns]"}),
        rows[rows.columns[::-1]].rename(columns=str.upper),
    ):
        np.testing.assert_allclose(model.predict(form), expected, rtol=1e-6)


def test_details_keep_the_index_and_leave_the_frame_alone(model):
    rows = make_sales(3).set_axis(["b", "a", "a"])
    before = rows.copy()
    details = model.predict_details(rows)
    assert list(details) == ["prediction", "lower", "upper", "warnings"]
    assert details.index.equals(rows.index)
    pd.testing.assert_frame_equal(rows, before)


def test_bad_rows_raise_an_error_that_names_the_cause(model):
    with pytest.raises(tabfit.TabfitError, match='Row 2, size: "big" is not a number'):
        model.predict([model.typical, model.typical | {"size": "big"}])
    with pytest.raises(tabfit.TabfitError, match='lack the column "size"'):
        model.predict(make_sales(3).drop(columns="size"))
    with pytest.raises(tabfit.TabfitError, match="a list of dictionaries"):
        model.predict(np.zeros((3, 7)))
