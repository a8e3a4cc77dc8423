import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tabfit.splitting.folds import FoldSplitter

labels = st.lists(st.integers(0, 12), min_size=20, max_size=80).map(np.array)


@given(labels.filter(lambda groups: len(set(groups)) > 1), st.integers(2, 6))
def test_each_row_is_validated_once_and_with_its_whole_group(groups, folds):
    parts = FoldSplitter(len(groups), folds, groups=groups).make_cv_splits()
    assert sorted(np.concatenate([valid for _, valid in parts])) == list(range(len(groups)))
    assert not any(set(groups[train]) & set(groups[valid]) for train, valid in parts)


@given(labels, st.integers(2, 6))
def test_strata_spread_evenly(strata, folds):
    parts = FoldSplitter(len(strata), folds, strata=strata).make_cv_splits()
    counts = np.array([np.bincount(strata[valid], minlength=13) for _, valid in parts])
    assert np.ptp(counts, axis=0).max() <= 1


@given(labels, st.integers(2, 6))
def test_rows_of_one_moment_never_validate_each_other(times, folds):
    for train, valid in FoldSplitter(len(times), times=times).make_inner_splits(folds):
        assert times[train].max() < times[valid].min()
