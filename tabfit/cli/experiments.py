"""`tabfit experiments`."""

from pathlib import Path
lazy import sys

from tabfit.cli.options import Flag
from tabfit.common.errors import TabfitError
lazy from tabfit.common.files import format_json
lazy from tabfit.registry.experiments.ranking import rank_revisions
lazy from tabfit.reporting.experiment_plot import write_ranking_plot
lazy from tabfit.reporting.experiments import format_ranking, format_ranking_markdown


def experiments(
    *revisions: str,
    baseline: str = "HEAD",
    metric: str | None = None,
    json: Flag = False,
    markdown: Flag = False,
    plot: Path | None = None,
) -> None:
    """Rank experiments by out-of-fold error, and say which differences are more than noise.

    Args:
        revisions: Experiments, commits or branches. By default, the baseline's experiments.
        baseline: The revision to compare with.
        metric: What to rank by. By default, the baseline's compare.metric.
        json: Print JSON.
        markdown: Print Markdown, for a pull request.
        plot: A .png, .svg or .pdf file for a plot of error against each changed parameter.
    """
    if json and markdown:
        raise TabfitError("--json and --markdown exclude each other. Keep one.")
    ranking = rank_revisions(revisions, baseline, metric)
    formatter = format_json if json else format_ranking_markdown if markdown else format_ranking
    print(formatter(ranking))
    if plot:
        write_ranking_plot(ranking, plot)
        print(f"Wrote {plot}", file=sys.stderr)
