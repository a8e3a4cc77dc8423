"""Analyse the out-of-fold errors, and put the whole run on one page."""

from tabfit.common import paths
from tabfit.common.files import write_json, write_text
from tabfit.common.settings import read_settings
from tabfit.evaluation.holdout import EvaluateSettings
from tabfit.evaluation.model_analysis import analyze_model
from tabfit.project.stage import run_stage
from tabfit.reporting.inputs import ReportInputs
from tabfit.reporting.json_keys import convert_to_json
from tabfit.reporting.ratio_table import format_ratio_csv
from tabfit.reporting.report import render_report, render_summary
from tabfit.splitting.settings import SplitSettings


def main() -> None:
    inputs, split = ReportInputs.read_files(), read_settings("split", SplitSettings)
    analysis = analyze_model(
        inputs.model,
        inputs.train,
        inputs.out_of_fold,
        inputs.feature_analysis.important_inputs,
        split,
        read_settings("evaluate", EvaluateSettings),
    )
    write_json(convert_to_json(analysis) | convert_to_json(inputs.feature_analysis), paths.ANALYSIS)
    write_text(format_ratio_csv(analysis), paths.RATIOS)
    write_text(render_report(inputs, analysis), paths.REPORT)
    write_text(render_summary(inputs, analysis), paths.SUMMARY)
    print(f"Wrote {paths.REPORT} and {paths.SUMMARY}.")


if __name__ == "__main__":
    run_stage(main)
