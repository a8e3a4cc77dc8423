import pytest
from ruamel.yaml import YAML

from tabfit.project import params_migration
from tabfit.project.migration import merge_mappings
from tabfit.project.params_migration import NewKey, migrate_params

BASE = "{a: {cmd: one, deps: [x, y]}, b: {cmd: two}, c: {cmd: three}}"
NEW = "{a: {cmd: uno, deps: [x, z]}, new: {cmd: four}, c: {cmd: tres}}"


@pytest.mark.parametrize(
    ("current", "expected"),
    [
        (BASE, NEW),
        (NEW, NEW),
        (
            "{a: {cmd: mine, deps: [x, y, own]}, b: {cmd: edited}, own: {cmd: five}}",
            "{a: {cmd: mine, deps: [x, own, z]}, new: {cmd: four}, b: {cmd: edited}, "
            "own: {cmd: five}}",
        ),
    ],
    ids=["unedited", "upgraded already", "edited"],
)
def test_the_merge_applies_the_release_and_keeps_the_users_edits(current, expected):
    merged = YAML().load(current)
    changes = list(merge_mappings(merged, YAML().load(BASE), YAML().load(NEW)))
    assert list(merged.items()) == list(YAML().load(expected).items())
    assert bool(changes) == (current != NEW)


def test_a_new_key_ends_its_section_and_disturbs_no_comment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(params_migration, "NEW_KEYS", [NewKey(2, "data", "size", "3", "A size.")])
    head, tail = "data:\n  # Mine.\n  key:\n  - a\n", "\n# Next.\nsplit:\n  seed: 1\n"
    (tmp_path / "params.yaml").write_text(head + tail)
    assert migrate_params(1) == ["added data.size"]
    assert (tmp_path / "params.yaml").read_text() == head + "  # A size.\n  size: 3\n" + tail
    assert migrate_params(1) == []
