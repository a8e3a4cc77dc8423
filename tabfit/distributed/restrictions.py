"""Which settings a partitioned table allows. Every stage checks, so a run fails early."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tabfit.common.cluster import require_dask
from tabfit.common.errors import TabfitError

REMOVE_REMEDY = "Remove it."
# Each of these needs the whole table in one process.
UNSUPPORTED_SETTINGS = {
    "data.sha256": "Set it to null; DVC sees the files change.",
    "data.test_source": REMOVE_REMEDY,
    "data.number_repeats": "Set it to false, and name an id in data.columns.",
    "data.transaction_date": "Give each transaction an id, and name it in data.columns.",
    "preprocess.drop_rows": "Leave those rows out of the files.",
    "evaluate.estimates": REMOVE_REMEDY,
}


def check_partitioned_params(params: Mapping[str, Any]) -> None:
    """If data.source is a directory, name every setting that cannot run on partitions."""
    source = _get_setting(params, "data.source")
    if not (source and Path(str(source)).is_dir()):
        return
    if problems := [f"  {key}: {remedy}" for key, remedy in _find_unsupported_settings(params)]:
        heading = "params.yaml: data.source is a directory, and these cannot run on partitions:"
        raise TabfitError("\n".join([heading, *problems]))
    require_dask("A directory as data.source")


def _find_unsupported_settings(params: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    yield from (
        (key, remedy) for key, remedy in UNSUPPORTED_SETTINGS.items() if _get_setting(params, key)
    )
    if _get_setting(params, "split.method") not in (None, "hash"):
        yield "split.method", "Set it to hash."
    if _get_setting(params, "refit.enabled") not in (None, False, "auto"):
        yield "refit.enabled", "Set it to false."
    if not (candidates := _get_section(params, "compare.candidates")):
        yield "compare.candidates", "List one whose learner is xgboost."
    for name in candidates:
        if _get_setting(candidates, f"{name}.learner") != "xgboost":
            yield f"compare.candidates.{name}", "Remove it, or set its learner to xgboost."
        elif _get_setting(candidates, f"{name}.up_to_rows"):
            yield f"compare.candidates.{name}.up_to_rows", REMOVE_REMEDY
    for name in (spaces := _get_section(params, "tune.spaces")):
        for key in _get_section(spaces, name):
            if key in ("learner", "preprocess.drop_rows"):
                yield f"tune.spaces.{name}.{key}", REMOVE_REMEDY


def _get_setting(params: Any, key: str) -> Any:
    """Return the raw value at the dotted `key`, or None. The settings classes validate it."""
    for name in str(key).split("."):
        params = params.get(name) if isinstance(params, Mapping) else None
    return params


def _get_section(params: Any, key: str) -> Mapping[str, Any]:
    return section if isinstance(section := _get_setting(params, key), Mapping) else {}
