"""Audit the training rows, and show what they hold."""

from tabfit.common import paths
from tabfit.common.files import read_json, write_json, write_text
from tabfit.common.settings import load_params, read_settings
from tabfit.evaluation.audit import print_findings, run_audit
from tabfit.evaluation.exploration import explore_table
from tabfit.features.settings import PreprocessSettings
from tabfit.project.stage import run_stage
from tabfit.reporting.explore import render_explore_page, render_explore_section
from tabfit.reporting.json_keys import convert_to_json
from tabfit.schema.loading import read_schema
from tabfit.splitting.loading import read_test, read_train
from tabfit.splitting.settings import SplitSettings
from tabfit.splitting.validation import make_splitter


def main() -> None:
    frame, schema, split = read_train(), read_schema(), read_settings("split", SplitSettings)
    preprocess = read_settings("preprocess", PreprocessSettings)
    metric = (load_params().get("compare") or {}).get("metric", "rmse")
    findings = run_audit(frame, read_test(), schema, split, preprocess, metric)
    exploration = explore_table(frame, schema, make_splitter(frame, schema, split))
    section = render_explore_section(exploration, findings, frame, schema)
    write_json(findings, paths.AUDIT)
    write_json(convert_to_json(exploration), paths.EXPLORATION)
    write_text(section, paths.EXPLORE_SECTION)
    write_text(
        render_explore_page(section, schema.target, read_json(paths.READING)), paths.EXPLORE_PAGE
    )
    print_findings(findings)
    print(f"The training rows at a glance: {paths.EXPLORE_PAGE}")


if __name__ == "__main__":
    run_stage(main)
