"""A kill between any two writes leaves one whole production model, and a repeat finishes."""

import multiprocessing
import os
import signal
import sys
from collections import Counter
from functools import partial
from pathlib import Path

import pytest

from tabfit.registry.loading import read_registry
from tabfit.registry.promotion import promote_model
from tabfit.registry.rollback import roll_back_model
from tests.support.lifecycle import FIRST_LEVEL, SECOND_LEVEL, get_production_level

WRITING_GIT_COMMANDS = {"add", "commit", "tag"}
force_promotion = partial(promote_model, 0.02, "narrower intervals")


def name_write(event, arguments):
    """Name the lasting change that an audit event is about to make, if it makes one."""
    if event == "subprocess.Popen":
        command = arguments[1][1]
        return f"git {command}" if command in WRITING_GIT_COMMANDS else None
    is_truncation = event == "open" and arguments[2] & os.O_TRUNC
    if not (is_truncation or event in ("os.rename", "os.remove")):
        return None
    path = Path(str(arguments[event == "os.rename"])).absolute()
    is_temporary = path.suffix in (".partial", ".tmp", ".lock") or "/.dvc/tmp/" in str(path)
    if is_temporary or not path.is_relative_to(Path.cwd()):
        return None
    return f"{event} {path.relative_to(Path.cwd())}"


def run_until_new_write(directory, command, killed_writes, sender):
    """Run `command`, and kill this process just before its first write not in `killed_writes`."""
    os.chdir(directory)
    object_counts = Counter()

    def kill_before_new_write(event, arguments):
        if not (name := name_write(event, arguments)):
            return
        if name == "git tag":
            name += f" {arguments[1][-2]}"
        store, separator, _ = name.partition("/files/md5/")
        if separator:  # A store's objects are all written alike, so two of them stand for all.
            object_counts[store] += 1
            name = f"{store} object {min(object_counts[store], 2)}"
        if name not in killed_writes:
            sender.send(name)
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(kill_before_new_write)
    command()


def kill_before_each_write(project, command):
    """Repeat `command` until it finishes. Kill it one write later each time, and yield that."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, "tabfit.registry.checks", "dvc.repo", "xgboost"])
    receiver, sender = context.Pipe(duplex=False)
    killed_writes = []
    while True:
        arguments = (project.directory, command, killed_writes, sender)
        process = context.Process(target=run_until_new_write, args=arguments)
        process.start()
        process.join()
        if process.exitcode == 0:
            return
        assert process.exitcode == -signal.SIGKILL
        killed_writes.append(receiver.recv())
        yield killed_writes[-1]


@pytest.mark.slow
def test_a_killed_promotion_keeps_production_and_a_repeat_finishes(promoted_project):
    writes = []
    for write in kill_before_each_write(promoted_project, force_promotion):
        assert get_production_level() == FIRST_LEVEL, write
        writes.append(write)
    assert "os.rename .git/dvc-remote object 2" in writes
    assert writes[-3:] == ["git commit", "git tag model@v2.0.0", "git tag model#production#2"]
    assert get_production_level() == SECOND_LEVEL
    assert len(read_registry().versions) == 2
    assert not promoted_project.run("git", "status", "--porcelain")


def test_a_killed_rollback_goes_back_exactly_one_step(promoted_project):
    force_promotion()
    writes = kill_before_each_write(promoted_project, roll_back_model)
    assert {write: get_production_level() for write in writes} == {
        "os.rename .git/tabfit-rollback": SECOND_LEVEL,
        "git tag model#production#3": SECOND_LEVEL,
        "os.remove .git/tabfit-rollback": FIRST_LEVEL,
    }
    assert len(read_registry().changes) == 3
