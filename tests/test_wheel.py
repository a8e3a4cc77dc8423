"""The built wheel carries everything that a project needs."""

import sys
import zipfile

from hatchling.builders.wheel import WheelBuilder

from tests.support.projects import ENVIRONMENT, QUICK, ROOT, Project
from tests.support.tables import make_sales


def test_the_wheel_alone_makes_and_runs_a_project(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    options = {"env": ENVIRONMENT | {"PYTHONPATH": str(tmp_path / "site")}}
    outside, project = Project(tmp_path), Project(tmp_path / "project")
    script = "from tabfit.project.installation import STAGES; print(STAGES)"
    assert outside.run(sys.executable, "-c", script, **options).startswith(str(tmp_path / "site"))
    make_sales(100).to_csv(tmp_path / "sales.csv", index=False)
    outside.run("tabfit", "init", "project", "--data", "sales.csv", "--target", "price", **options)
    project.set(QUICK)
    project.run("tabfit", "run", **options)
    assert "Model report" in (project.directory / "reports/report.html").read_text()
    packaged = {path.relative_to(tmp_path / "site") for path in (tmp_path / "site").rglob("*")}
    data_files = [path for path in ROOT.glob("tabfit/**/*.*") if "__pycache__" not in path.parts]
    assert {path.relative_to(ROOT) for path in data_files} <= packaged
