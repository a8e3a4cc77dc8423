"""Every clone serves the version that the origin names, or stops with the remedy."""

import contextlib
import shutil

import pytest

from tabfit.cli.init import init
from tabfit.common.errors import TabfitError
from tabfit.registry.loading import read_registry
from tabfit.registry.promotion import promote_model
from tabfit.registry.publishing import has_unpublished_tags, publish_registry
from tabfit.registry.resolution import resolve_model
from tabfit.registry.rollback import roll_back_model
from tests.support.lifecycle import FIRST_LEVEL, SECOND_LEVEL, clone_project, get_production_level
from tests.support.projects import Project
from tests.support.tables import make_sales

LEVELS = {"v1.0.0": FIRST_LEVEL, "v2.0.0": SECOND_LEVEL}


@pytest.fixture
def origin(promoted_project, tmp_path):
    origin = clone_project(promoted_project.directory, tmp_path / "origin.git", "--bare")
    promoted_project.run("git", "remote", "add", "origin", origin.directory)
    promoted_project.run("git", "push", "--quiet", "--set-upstream", "origin", "HEAD")
    return origin


def call_in(project, function, *arguments):
    with contextlib.chdir(project.directory):
        return function(*arguments)


def push_unrelated_commit(project, name):
    (project.directory / name).write_text("A note.\n")
    project.commit()
    project.run("git", "push", "--quiet")


def test_clones_agree_through_promotions_rollbacks_a_rebase_and_a_race(
    promoted_project, origin, tmp_path
):
    first, second = promoted_project, clone_project(origin.directory, tmp_path / "second")
    make_sales(3).to_csv(tmp_path / "rows.csv", index=False)

    def assert_all_serve(version):
        tag_names = origin.run("git", "tag", "--list", "model#*", "--sort=taggerdate").split()
        assert version in origin.run("git", "tag", "--points-at", f"{tag_names[-1]}^{{}}")
        shutil.rmtree(tmp_path / "shallow", ignore_errors=True)
        shallow = clone_project(origin.directory.as_uri(), tmp_path / "shallow", "--depth=1")
        for clone in (first, second):
            clone.run("git", "pull", "--quiet", "--rebase")
        levels = [get_production_level(clone) for clone in (first, second, shallow)]
        assert levels == [LEVELS[version]] * 3

    push_unrelated_commit(second, "before.txt")
    promote_model(0.02, "narrower intervals")
    with pytest.raises(TabfitError, match=r"Nothing was published.*git pull --rebase"):
        publish_registry()
    assert "v2.0.0" not in origin.run("git", "tag")
    first.run("git", "pull", "--quiet", "--rebase")
    first.run("git", "push", "--quiet", "--follow-tags")  # This skips the tags of v2.
    assert has_unpublished_tags(read_registry())
    assert publish_registry().tags == ["model#production#2", "model@v2.0.0"]
    assert not has_unpublished_tags(read_registry())
    assert_all_serve("v2.0.0")

    # Both create model#production#3, and the first publishes while the second is pushing.
    roll_back_model()
    for name in ("v1", "v2"):
        call_in(second, roll_back_model, name, "another reason")
    hook = second.directory / ".git/hooks/pre-push"
    hook.write_text(f"#!/bin/sh\nrm $0; unset GIT_DIR; git -C {first.directory} push --tags\n")
    hook.chmod(0o755)
    with pytest.raises(TabfitError, match='different "model#production#3"'):
        call_in(second, publish_registry)
    assert "#4" not in origin.run("git", "tag")
    remedy = second.run("tabfit", "predict", "../rows.csv", status=2).splitlines()[-1]
    second.run("sh", "-c", remedy)
    assert_all_serve("v1.0.0")

    push_unrelated_commit(second, "after.txt")
    assert_all_serve("v1.0.0")
    call_in(second, roll_back_model, "v2")
    call_in(second, publish_registry)
    with pytest.raises(TabfitError, match=r"Another clone has since put v2\.0\.0"):
        roll_back_model()
    assert_all_serve("v2.0.0")


def test_a_plain_fetch_reveals_a_conflict(promoted_project, origin, tmp_path):
    promote_model(0.02, "narrower intervals")
    publish_registry()
    second = clone_project(origin.directory, tmp_path / "second")
    call_in(second, roll_back_model, "v1", "another reason")
    roll_back_model()
    publish_registry()
    second.run("git", "fetch", "--quiet")
    with pytest.raises(TabfitError, match="git tag --delete 'model#production#3'"):
        get_production_level(second)


@pytest.mark.parametrize("option", ["--depth=1", "--no-tags"])
def test_an_incomplete_clone_without_its_origin_names_the_command(origin, tmp_path, option):
    clone = clone_project(origin.directory.as_uri(), tmp_path / "clone", option)
    hidden_origin = origin.directory.rename(tmp_path / "hidden")
    with pytest.raises(TabfitError, match=r"Run `git fetch .*--tags`") as raised:
        get_production_level(clone)
    hidden_origin.rename(origin.directory)
    clone.run("sh", "-c", str(raised.value).split("`")[1])
    origin.directory.rename(hidden_origin)
    assert get_production_level(clone) == FIRST_LEVEL


def test_an_unreachable_origin_does_not_block_a_rollback(origin, capsys):
    promote_model(0.02, "narrower intervals")
    shutil.rmtree(origin.directory)
    assert roll_back_model().production == "v1.0.0"
    assert "were not fetched" in capsys.readouterr().err


def test_projects_in_subdirectories_have_separate_versions(promoted_project, monkeypatch):
    root, names = promoted_project.directory, ("models_of/sales", "other project")
    entries = [path for path in root.iterdir() if path.name != ".git"]
    moved, copied = (Project(root / name) for name in names)
    moved.directory.mkdir(parents=True)
    for path in entries:
        path.move_into(moved.directory)
    promoted_project.commit("Move the project")
    moved.copy(copied.directory)
    promoted_project.commit("Add a second project")

    assert call_in(moved, resolve_model).label == "v1.0.0"
    assert call_in(copied, read_registry).versions == []
    assert call_in(copied, promote_model, 0.02).production == "v1.0.0"
    assert call_in(moved, promote_model, 0.02, "to have two").production == "v2.0.0"
    shown = promoted_project.run("gto", "show", "models_of/sales:model#production", "--ref")
    assert shown.strip() == "models_of/sales=model@v2.0.0"
    call_in(moved, roll_back_model)
    for project in (moved, copied):
        shutil.rmtree(project.directory / ".dvc/cache")
    assert [get_production_level(moved), get_production_level(copied)] == list(LEVELS.values())
    assert promoted_project.run("git", "status", "--porcelain") == ""


def test_init_joins_an_enclosing_repository_and_commits_only_its_own_files(tmp_path):
    repository = Project(tmp_path)
    repository.run("git", "init", "--quiet")
    make_sales(120).to_csv(tmp_path / "sales.csv", index=False)
    (tmp_path / ".gitignore").write_text("/scratch/\n*.csv\n")
    repository.run("git", "add", ".gitignore")
    for name in ("models/prices", "scratch/trial"):
        init(tmp_path / name, data=str(tmp_path / "sales.csv"), target="price")
    assert not (tmp_path / "models/prices/.git").exists()
    assert (tmp_path / "scratch/trial/.git").exists()
    assert "models/prices/data/raw.dvc" in repository.run("git", "ls-files")
    assert repository.run("git", "status", "--porcelain") == "A  .gitignore\n"
