import json
import shutil
import time

import numpy as np
import pytest

from tabfit.cli import lifecycle
from tabfit.common.errors import TabfitError
from tabfit.common.files import write_json
from tabfit.common.paths import AUDIT, MODEL
from tabfit.evaluation.audit import run_audit
from tabfit.registry.leak_check import check_leaks
from tabfit.registry.loading import read_registry
from tabfit.registry.location import require_project
from tabfit.registry.promotion import promote_model
from tabfit.registry.resolution import resolve_model
from tabfit.registry.rollback import roll_back_model
from tabfit.registry.version_files import VersionFiles
from tabfit.registry.versions import describe_versions, score_versions
from tabfit.registry.workspace import hold_lock
from tabfit.splitting.settings import SplitSettings
from tests.support.lifecycle import get_production_level, run_on_terminal
from tests.support.servers import wait_until
from tests.support.tables import make_sales, parse_frame

ROWS = make_sales(20, seed=5)


@pytest.fixture
def project(promoted_project):
    return promoted_project


def test_a_model_that_is_no_better_is_registered_once_and_refused(project):
    before = read_registry().changes
    for _ in range(2):
        decision = promote_model(0.02)
        assert (decision.action, decision.version, decision.production) == (
            "refused",
            "v2.0.0",
            "v1.0.0",
        )
    assert read_registry().changes == before
    assert resolve_model("2").model.intervals.level == 0.5
    with pytest.raises(TabfitError, match="never in production"):
        roll_back_model("v2")


def test_force_and_rollbacks_move_production_and_leave_a_history(project, capfd):
    with pytest.raises(TabfitError, match="--reason"):
        lifecycle.promote(force=True)
    before = read_registry().changes
    lifecycle.promote("# narrower intervals, für alle", force=True, json=True)
    assert json.loads(capfd.readouterr().out)["action"] == "forced"
    assert read_registry().changes != before
    assert get_production_level() == 0.5
    assert promote_model(0.02).action == "none"
    assert roll_back_model().production == "v1.0.0"
    assert get_production_level() == 0.9
    with pytest.raises(TabfitError, match="No version came before"):
        roll_back_model()
    assert roll_back_model("v2", "it was fine").production == "v2.0.0"
    with pytest.raises(TabfitError, match='no version "v7"'):
        roll_back_model("v7")

    registry = read_registry()
    history = describe_versions(registry, registry.versions)["history"]
    assert [(change["action"], change["version"], change["reason"]) for change in history] == [
        ("promoted", "v1.0.0", None),
        ("forced", "v2.0.0", "# narrower intervals, für alle"),
        ("rolled_back", "v1.0.0", None),
        ("rolled_back", "v2.0.0", "it was fine"),
    ]
    lifecycle.models()
    assert "rolled back to v2.0.0: it was fine" in capfd.readouterr().out

    scores = score_versions(registry.find_version("v1"), registry.versions)["scores"]
    assert [score["rmse"] for score in scores] == [project.json("metrics/test.json")["rmse"]] * 2
    lifecycle.models(on="v1")
    assert "left out" in capfd.readouterr().out


def test_a_stale_pipeline_is_refused_even_by_force(project):
    project.set({"compare.seed": 7})
    with pytest.raises(TabfitError, match=r"stale .* `tabfit run`"):
        promote_model(0.02, "hurry")
    assert len(read_registry().versions) == 1


def test_only_the_pipelines_own_files_are_committed(project):
    for name in ("notes.txt", "staged.txt"):
        (project.directory / name).write_text("mine")
    with (project.directory / ".gitignore").open("a") as file:
        file.write("/drafts/\n")
    project.run("git", "add", "staged.txt")
    promote_model(0.02)
    status = project.run("git", "status", "--porcelain").splitlines()
    assert status == [" M .gitignore", "A  staged.txt", "?? notes.txt"]


def test_a_lost_version_never_becomes_production_and_force_gets_past_one(project):
    lost_md5 = VersionFiles(read_registry().find_version("v1")).hashes["models/model.joblib"]
    for store in (".dvc/cache", ".git/dvc-remote", ".git/dvc-archive"):
        (project.directory / store / "files/md5" / lost_md5[:2] / lost_md5[2:]).unlink()
    with pytest.raises(TabfitError, match=r"missing or damaged.*--force"):
        promote_model(0.02)
    assert promote_model(0.02, "the old one is lost").action == "forced"
    with pytest.raises(TabfitError, match="missing or damaged"):
        roll_back_model()
    assert get_production_level() == 0.5


def test_a_damaged_cache_is_repaired_from_the_remote(project):
    expected = resolve_model().model.predict(ROWS)
    cached = VersionFiles(read_registry().production).fetch_file(MODEL)
    cached.unlink()
    cached.write_bytes(b"damaged")
    assert np.array_equal(resolve_model().model.predict(ROWS), expected)


def test_a_rollback_does_not_wait_for_a_retraining(project):
    promote_model(0.02, "to have two")
    with hold_lock(require_project(), "pipeline"):
        assert roll_back_model().action == "rolled_back"


def test_outside_a_repository_the_pipelines_model_is_chosen(project):
    shutil.rmtree(project.directory / ".git")
    resolved = resolve_model()
    assert (resolved.label, resolved.model.intervals.level) == ("models/model.joblib", 0.5)
    assert len(resolved.read_training_rows()) == resolved.model.card["rows"]
    with pytest.raises(TabfitError, match="no Git and DVC project"):
        promote_model(0.02)


def test_an_open_leak_finding_is_refused_until_a_promotion_is_forced_past_it(project):
    table = make_sales(300)
    frame, schema = parse_frame(table.assign(commission=0.03 * table["price"]))
    write_json(run_audit(frame[:250], frame[250:], schema, SplitSettings()), AUDIT)

    def find_leak_check(decision):
        [check] = [check for check in decision.checks if check.code == "leak"]
        return check

    refusal = find_leak_check(promote_model(0.02))
    assert (refusal.passed, refusal.figures["columns"]) == (False, ["commission"])
    promote_model(0.02, "the commission is agreed before the sale")
    assert [check.passed for check in check_leaks(read_registry())] == [True]
    roll_back_model()
    assert not find_leak_check(promote_model(0.02)).passed


def test_a_version_that_gto_deprecates_leaves_production(project):
    promote_model(0.02, "to have two")
    # GTO dates its tags by the clock, which is behind that of the quick tags before them.
    wait_until(lambda: time.time() > read_registry().tags[-1].timestamp + 1)
    project.run("gto", "deprecate", "model", "v2.0.0")
    assert project.run("gto", "show", "model#production", "--ref").strip() == "model@v1.0.0"
    assert resolve_model().label == "v1.0.0"
    project.run("gto", "deprecate", "model")
    with pytest.raises(TabfitError, match="production model was withdrawn"):
        resolve_model()
    assert roll_back_model("v1").production == resolve_model().label == "v1.0.0"


def test_a_hook_can_use_globs(project):
    hook = project.directory / ".git/hooks/pre-commit"
    hook.write_text("#!/bin/sh\ngit diff --cached --name-only -- '*.yaml' > .git/matched\n")
    hook.chmod(0o755)
    promote_model(0.02)
    assert "params.yaml" in (project.directory / ".git/matched").read_text()


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="ssh-keygen is not installed.")
def test_a_signed_tag_prompts_for_its_passphrase_on_the_terminal(project, tmp_path):
    promote_model(0.02, "to have two")
    project.run("ssh-keygen", "-q", "-t", "ed25519", "-a1", "-N", "sesame", "-f", tmp_path / "key")
    settings = {"gpg.format": "ssh", "user.signingKey": tmp_path / "key", "tag.gpgSign": "true"}
    for key, value in settings.items():
        project.run("git", "config", key, value)
    run_on_terminal(project, ["rollback", "--reason", "signed"], b"passphrase", b"sesame\n")
    change = read_registry().changes[-1]
    assert "BEGIN SSH SIGNATURE" in project.run("git", "cat-file", "tag", change.name)
    assert change.record["reason"] == "signed"
