"""Score the model on the test rows, beside a constant and any existing estimates."""

from tabfit.common import paths
from tabfit.common.files import write_csv, write_json
from tabfit.common.sampling import sample_indices
from tabfit.common.settings import read_settings
from tabfit.distributed.partitions import list_partitions
from tabfit.evaluation.holdout import EvaluateSettings, evaluate_model
from tabfit.evaluation.horizons import compute_test_horizons
from tabfit.modeling.serialization.model_file import load_model
from tabfit.project.stage import run_stage
from tabfit.reporting.json_keys import convert_to_json
from tabfit.reporting.terminal import print_evaluation
from tabfit.schema.loading import read_schema
from tabfit.splitting.loading import read_test, read_train
from tabfit.splitting.settings import SplitSettings
from tabfit.splitting.validation import get_resampling_groups
lazy from tabfit.distributed.scoring import evaluate_partitions

MAX_PLOT_ROWS = 2000


def main() -> None:
    schema, train, test = read_schema(), read_train(), read_test()
    split = read_settings("split", SplitSettings)
    settings = read_settings("evaluate", EvaluateSettings)
    model = load_model(paths.MODEL, trust_code=True)
    y, weights = train[schema.target].to_numpy(), schema.read_weights(train)
    baseline_value = model.objective.fit_constant(y, weights)
    groups = get_resampling_groups(test, schema, split)
    horizons = compute_test_horizons(train, test, split)
    result = evaluate_model(model, test, baseline_value, groups, settings, horizons)
    plot_data = result.predictions[["actual", "prediction", "error"]]
    write_csv(result.predictions, paths.PREDICTIONS)
    write_csv(plot_data.iloc[sample_indices(len(plot_data), MAX_PLOT_ROWS)], paths.TEST_PLOT_DATA)
    if partitions := list_partitions(paths.TEST_PARTITIONS):
        partitions = [paths.TEST.absolute(), *partitions]
        result = evaluate_partitions(result, model, partitions, baseline_value)
    write_json(convert_to_json(result.summary), paths.EVALUATION)
    write_json(result.headline_metrics, paths.TEST_METRICS)
    print_evaluation(result.summary)


if __name__ == "__main__":
    run_stage(main)
