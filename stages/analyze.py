"""Measure the learning curve, generalization gaps and importances with a small booster."""

from tabfit.common import paths
from tabfit.common.files import read_json, write_json
from tabfit.common.settings import read_settings
from tabfit.evaluation.feature_analysis import analyze_features
from tabfit.evaluation.surrogate import SurrogateTrainer
from tabfit.features.settings import PreprocessSettings
from tabfit.modeling.candidates import CompareSettings
from tabfit.project.stage import run_stage
from tabfit.reporting.plots import plot_learning_curve
from tabfit.schema.loading import read_schema
from tabfit.splitting.loading import read_train
from tabfit.splitting.settings import SplitSettings
from tabfit.splitting.validation import make_splitter


def main() -> None:
    train, schema, split = read_train(), read_schema(), read_settings("split", SplitSettings)
    preprocess = PreprocessSettings.model_validate(read_json(paths.FEATURE_CHOICES)["preprocess"])
    compare = read_settings("compare", CompareSettings)
    # dvc.yaml lists only these two keys, so that a change of candidate does not rerun the stage.
    compare = CompareSettings(metric=compare.metric, seed=compare.seed)
    splitter = make_splitter(train, schema, split)
    trainer = SurrogateTrainer(train, schema, splitter, preprocess, compare)
    analysis = analyze_features(trainer)
    images = {}
    if len(curve := analysis.learning_curve) > 1:
        images["learning_curve"] = plot_learning_curve(curve, compare.objective.label)
    write_json({"analysis": analysis, "images": images}, paths.FEATURE_ANALYSIS)


if __name__ == "__main__":
    run_stage(main)
