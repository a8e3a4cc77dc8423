import numpy as np
import pandas as pd

from tabfit.registry.experiments.ranking import rank_runs
from tabfit.registry.experiments.revisions import Revision
from tabfit.registry.experiments.runs import Run
from tabfit.reporting.experiment_plot import write_ranking_plot
from tabfit.reporting.experiments import format_ranking, format_ranking_markdown

RANDOM = np.random.default_rng(0)
ACTUAL, SHARED_ERRORS = RANDOM.normal(size=(2, 3000))


def make_run(name, scale=1.0, offsets=0.0, row_count=3000, **columns):
    predictions = ACTUAL + scale * SHARED_ERRORS + RANDOM.normal(0, 0.1, 3000) + offsets
    frame = pd.DataFrame({"actual": ACTUAL, "prediction": predictions, **columns})
    return Run(Revision(name, name), {"seed": 1, "scale": scale}, frame[:row_count], None)


def list_verdicts(*runs):
    return [(entry["name"], entry["verdict"]) for entry in rank_runs(list(runs))["experiments"]]


def test_runs_are_ranked_best_first_and_unpaired_ones_last():
    runs = [make_run("base"), make_run("bad", 1.05), make_run("good", 0.95)]
    verdicts = list_verdicts(*runs, make_run("other", 0.5, row_count=2000), make_run("same"))
    assert verdicts[0] == ("good", "better")
    assert ("same", "tied") in verdicts
    assert verdicts[-2:] == [("bad", "worse"), ("other", "unpaired")]


def test_a_gain_in_one_group_of_ten_is_tied():
    groups = np.arange(3000) // 300
    offsets = 1.5 * (groups == 0)
    assert list_verdicts(make_run("base", offsets=offsets), make_run("new"))[0] == ("new", "better")
    grouped = make_run("base", offsets=offsets, unit=groups)
    assert list_verdicts(grouped, make_run("new", unit=groups))[0] == ("new", "tied")


def test_the_outputs_fit_their_media(tmp_path):
    failed = Run(Revision("broken", "0"), {"seed": 1, "scale": "x" * 200}, None, "cause " * 40)
    ranking = rank_runs([make_run("base"), make_run("a|b<i>" * 20, 0.9), failed])
    assert ranking["experiments"][0]["changes"] == {"scale": 0.9}
    assert max(map(len, format_ranking(ranking).splitlines())) <= 80
    assert "a|b<i>" not in format_ranking_markdown(ranking)
    write_ranking_plot(ranking, tmp_path / "sweep.svg")
    assert "scale" in (tmp_path / "sweep.svg").read_text()
