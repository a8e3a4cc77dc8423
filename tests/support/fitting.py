"""`fit_model` with quick settings, for tests that need a model but no project."""

from tabfit.common.settings import parse_settings
from tabfit.features.settings import PreprocessSettings
from tabfit.modeling.candidates import CompareSettings
from tabfit.modeling.plan import ModelSettings, TrainSettings
from tabfit.modeling.spaces import TuneSettings
from tabfit.modeling.training import fit_model
from tests.support.tables import make_random_splitter, parse_frame


def fit_training_result(
    raw_frame, *learners, steps=(), target="none", search=None, metric="rmse", **train_settings
):
    """Return the training result and the search's trials. A learner is a name or a candidate."""
    frame, schema = parse_frame(raw_frame)
    candidates = [{"learner": item} if isinstance(item, str) else item for item in learners]
    by_name = {candidate["learner"].split(".")[-1]: candidate for candidate in candidates}
    compare = {"preset": "fast", "metric": metric, "candidates": by_name}
    settings = ModelSettings(
        PreprocessSettings(target=target, steps=steps),
        parse_settings("compare", compare, CompareSettings),
        parse_settings("tune", search, TuneSettings),
        TrainSettings(**train_settings),
    )
    summary = fit_model(frame, schema, make_random_splitter(frame), settings)
    return summary.training, summary.search_trials


def fit_test_model(raw_frame, *learners, **options):
    return fit_training_result(raw_frame, *learners, **options)[0].model
