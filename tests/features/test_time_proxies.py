import numpy as np
import pytest

from tabfit.features.trend.proxies import find_time_proxies


@pytest.mark.filterwarnings("error")
def test_labels_that_occur_at_every_time_are_no_proxy():
    days = np.arange(100.0).repeat(2)
    parts = np.tile(np.array(["flat", "garage"], object), 100)
    columns = {"day": days, "month": days // 30, "part": parts}
    assert find_time_proxies(columns, "day") == ["day", "month"]
