import numpy as np
import pandas as pd
import pytest

from tabfit.evaluation.exploration import compute_correlations, explore_table
from tests.support.tables import make_random_splitter, make_sales, parse_frame


def explore_raw_frame(raw_frame):
    frame, schema = parse_frame(raw_frame)
    return explore_table(frame, schema, make_random_splitter(frame))


def test_the_correlation_ratio_detects_a_nonlinear_relation():
    x = np.linspace(-1, 1, 2000)
    correlations = compute_correlations(pd.Series(x), x**2)
    assert correlations["pearson"] == pytest.approx(0, abs=1e-9)
    assert correlations["eta"] > 0.98


def test_the_correlation_ratio_is_adjusted_for_the_label_count():
    random = np.random.default_rng(0)
    labels = pd.Series(random.integers(500, size=2000).astype(str))
    assert compute_correlations(labels, random.normal(size=2000))["eta"] < 0.2


def test_summaries_agree_with_pandas_and_the_strongest_column_is_first():
    raw_frame = make_sales(400)
    raw_frame.loc[:39, "size"] = np.nan
    exploration = explore_raw_frame(raw_frame)
    size, kind = (
        exploration.inputs[0],
        next(column for column in exploration.inputs if column.name == "kind"),
    )
    assert (size.name, size.missing_fraction, size.distinct_count) == (
        "size",
        0.1,
        raw_frame["size"].nunique(),
    )
    assert size.pearson == pytest.approx(raw_frame["size"].corr(raw_frame["price"]))
    assert size.quantiles[::4] == [raw_frame["size"].min(), raw_frame["size"].max()]
    assert sum(size.histogram) == 360
    means = {item.label: item.mean_target for item in kind.frequent_labels}
    assert means == pytest.approx(raw_frame.groupby("kind")["price"].mean().to_dict())


def test_a_discrete_number_gets_the_mean_target_of_each_value():
    raw_frame = make_sales(100).assign(garage=[1, 0] * 50)
    garage = next(
        column for column in explore_raw_frame(raw_frame).inputs if column.name == "garage"
    )
    assert [(item.label, item.fraction) for item in garage.frequent_labels] == [(0, 0.5), (1, 0.5)]
    assert garage.frequent_labels[1].mean_target == pytest.approx(raw_frame["price"][::2].mean())


def test_one_outlier_does_not_compress_a_histogram_into_one_bin():
    raw_frame = make_sales(400)
    raw_frame.loc[0, "size"] = 1e9
    size = next(column for column in explore_raw_frame(raw_frame).inputs if column.name == "size")
    assert max(size.histogram) < 100


def test_the_ratio_that_generates_the_target_is_ranked_first():
    random = np.random.default_rng(0)
    raw_frame = pd.DataFrame(random.lognormal(0, 0.6, (1500, 4)), columns=list("abcd"))
    raw_frame["price"] = np.sin(3 * np.log(raw_frame["b"] / raw_frame["d"])) + random.normal(
        0, 0.1, 1500
    )
    first = explore_raw_frame(raw_frame).ratios[0]
    assert {first.numerator, first.denominator} == {"b", "d"}
    assert first.eta > 0.8
