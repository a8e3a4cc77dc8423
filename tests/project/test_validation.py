import pytest

from tabfit.common.errors import TabfitError
from tabfit.common.settings import load_params
from tabfit.project.validation import check_params
from tests.support.projects import ROOT


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"evalaute": {}}, 'no section "evalaute". Did you mean "evaluate"'),
        ({"evaluate": {"ratio_stuyd": True}}, 'Did you mean "ratio_study"'),
        ({"compare": {"candidates": {"a": {"learner": "xgbost"}}}}, 'Did you mean "xgboost"'),
    ],
)
def test_a_typo_in_any_section_is_named_before_anything_runs(change, message):
    params = load_params(ROOT / "params.yaml")
    check_params(params)
    with pytest.raises(TabfitError, match=message):
        check_params(params | change)
