import os

import pytest
from filelock import FileLock
from hypothesis import settings

from tabfit import load
from tests.support.clusters import cluster  # noqa: F401
from tests.support.databases import database_url, postgresql_url, sqlite_url  # noqa: F401
from tests.support.lifecycle import promoted_project, promoted_template  # noqa: F401
from tests.support.projects import Project, create_test_project
from tests.support.tables import make_sales

# pytest already runs a worker on each core.
os.environ.update(LOKY_MAX_CPU_COUNT="1", OPENBLAS_NUM_THREADS="1")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A project on `sales(600)` after `tabfit run`, made once. Copy it before changing it."""
    shared = tmp_path_factory.getbasetemp()
    shared = (shared.parent if "PYTEST_XDIST_WORKER" in os.environ else shared) / "finished"
    with FileLock(f"{shared}.lock"):
        if not shared.exists():
            shared.mkdir()
            project = create_test_project(shared, make_sales(600), "price", "--split", "hash")
            (shared / "run.txt").write_text(project.run("tabfit", "run"))
            project.commit("Run")
    return Project(shared / "project")


@pytest.fixture(scope="session")
def model(finished):
    return load(finished.directory / "models/model.joblib")
