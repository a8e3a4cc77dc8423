import numpy as np
import pandas as pd
import pytest

from tests.support.fitting import fit_test_model


def make_heteroscedastic_table(rows, seed):
    """The price follows `size`, and its noise follows `risk`."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {"size": random.uniform(0, 20, rows), "risk": random.uniform(0.1, 3, rows)}
    )
    return table.assign(price=np.abs(table["size"] + random.normal(0, table["risk"])))


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_intervals_cover_their_level_for_easy_and_hard_rows_alike(level):
    new = make_heteroscedastic_table(8000, seed=1)
    details = fit_test_model(
        make_heteroscedastic_table(10_000, seed=0), "xgboost", level=level
    ).predict_details(new)
    covered, hard = new["price"].between(details["lower"], details["upper"]), new["risk"] > 1.5
    assert covered.mean() == pytest.approx(level, abs=0.035)
    assert covered.groupby(hard).mean().tolist() == pytest.approx([level, level], abs=0.05)
    width = details["upper"] - details["lower"]
    assert width[hard].mean() > 2 * width[~hard].mean()
    assert details["lower"].min() >= 0


def test_small_tables_are_covered_on_average():
    new, fractions = make_heteroscedastic_table(1000, seed=99), []
    for seed in range(12):
        details = fit_test_model(make_heteroscedastic_table(60, seed), "ridge").predict_details(new)
        fractions.append(new["price"].between(details["lower"], details["upper"]).mean())
    assert np.mean(fractions) == pytest.approx(0.91, abs=0.035)
