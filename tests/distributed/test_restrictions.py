import pytest

from tabfit.common.errors import TabfitError
from tabfit.distributed.restrictions import check_partitioned_params

XGBOOST = {"learner": "xgboost"}


def make_params(source, **sections):
    data = {"source": str(source), **sections.pop("data", {})}
    return {"data": data, "compare": {"candidates": {"trees": XGBOOST}}, **sections}


@pytest.mark.parametrize(
    ("key", "sections"),
    [
        ("data.sha256", {"data": {"sha256": "abc"}}),
        ("data.test_source", {"data": {"test_source": "test.csv"}}),
        ("data.number_repeats", {"data": {"number_repeats": True}}),
        ("data.transaction_date", {"data": {"transaction_date": "sold"}}),
        ("split.method", {"split": {"method": "time"}}),
        ("preprocess.drop_rows", {"preprocess": {"drop_rows": [{"column": "size"}]}}),
        ("compare.candidates", {"compare": {}}),
        ("compare.candidates.net", {"compare": {"candidates": {"net": {"learner": "network"}}}}),
        (
            "compare.candidates.few.up_to_rows",
            {"compare": {"candidates": {"few": XGBOOST | {"up_to_rows": 9}}}},
        ),
        ("tune.spaces.trees.learner", {"tune": {"spaces": {"trees": {"learner": ["ridge"]}}}}),
        ("evaluate.estimates", {"evaluate": {"estimates": "appraisal"}}),
        ("refit.enabled", {"refit": {"enabled": True}}),
    ],
)
def test_a_setting_that_needs_the_whole_table_is_refused_by_name(tmp_path, key, sections):
    check_partitioned_params(make_params(tmp_path))
    check_partitioned_params(make_params(tmp_path / "one.parquet", **sections))
    with pytest.raises(TabfitError) as error:
        check_partitioned_params(make_params(tmp_path, **sections))
    assert [line.split(":")[0].strip() for line in str(error.value).splitlines()[1:]] == [key]
