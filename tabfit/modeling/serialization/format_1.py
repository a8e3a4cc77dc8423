"""The migration from format 1, a pickle of objects, to the manifest of format 2."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tabfit.common.imports import is_import_path
from tabfit.common.pickling import EmbeddedCode
from tabfit.modeling.serialization.card import list_embedded_code
from tabfit.modeling.serialization.codec import (
    SCALARS,
    Record,
    UntrustedCodeError,
    encode_value,
    require_fields,
)
from tabfit.modeling.serialization.format_1_pickles import get_state, read_pickle, restore_array

type State = dict[str, Any]

SKLEARN_INPUT_FIELDS = ("n_features_in_", "feature_names_in_")
# Each class of format 1 with its tag in format 2, and its fields. `old:new` renames a field, and
# `old:` drops it.
CLASSES = {
    "Model": (
        "model",
        "schema recipe:pipeline members bounds intervals familiarity:domain explainer importance "
        "typical plan card",
    ),
    "Schema": ("schema", "columns coordinates key number_repeats"),
    "Column": ("column", "name role kind decimal day_first sentinels labels unit percent"),
    "Recipe": ("feature_pipeline", "steps sources codes:category_codes"),
    "Step": ("step", "transformer inputs outputs dropped"),
    "Globe": ("coordinate_projector", "planar:is_planar longitude_first:is_longitude_first"),
    "TargetScale": ("target_transformer", "shape:method shift centre:mean spread:std"),
    "Member": ("member", "name scale:target_transformer predictor weight"),
    "Intervals": (
        "conformal_intervals",
        "level size:scale_model bands:bin_centers below:lower_quantiles above:upper_quantiles",
    ),
    "Familiarity": (
        "training_domain",
        "measured:numeric_names low:lower_limits high:upper_limits never_blank:is_never_missing "
        "labels filled_texts:never_missing_texts places:spatial cap_zone:cap_threshold",
    ),
    "Places": ("spatial_domain", "names globe:projector cells:grid_points reach:max_distance"),
    "Explainer": (
        "explainer",
        "stand_in:surrogate fidelity mixed:composite_indices relay:composite_surrogate",
    ),
    "Forest": ("tree_ensemble", "stored:model_bytes"),
    "Covariance": ("covariance", "scales noise"),
    "Centres": ("gaussian_process_ensemble", "columns scales centres:rows weights:dual_coef"),
    "Layers": ("mlp", "weights biases"),
    "Networks": ("mlp_ensemble", "inputs:encoder centre:input_mean members:networks"),
    "Inputs": ("input_encoder", "emphasis:feature_scales columns starts widths"),
    "Dense": (
        "numeric_preprocessor",
        "numbers:numeric_columns fill:fill_values floor:log_floors centre:mean spread:std "
        "squash:compress_tails flagged:indicator_columns hot_columns:one_hot_columns "
        "hot_codes:one_hot_codes",
    ),
    "OnDense": ("preprocessed_predictor", "dense:preprocessor predictor"),
    "Buckets": ("discretizer", "count edges as_categories edges_"),
    "ClusterSimilarity": (
        "cluster_similarity",
        "n_clusters gamma weighted random_state medians_ centres_:centers_",
    ),
    "DateParts": ("date_parts", "parts made_:column_parts_"),
    "FoundRatios": ("ratio_search", "most pairs_"),
    "Frequency": ("frequency_encoder", "rows_:row_count_ counts_"),
    "Ordinal": ("ordinal_encoder", "order places_:indices_"),
    "Power": ("power_transformer", "exponent least_:minima_"),
    "Ratio": ("ratio", ""),
    "Similarity": ("similarity", "value gamma"),
    "TargetEncoding": ("target_encoder", "smoothing effects_"),
    "TextScore": ("text_regressor", "alpha weights_:coef_"),
    "Moment": (
        "temporal_neighbors",
        "clock points_ placed_:located_indices_ search_: step_ residuals_ targets_",
    ),
    "Place": (
        "spatial_kriging",
        "globe_:projector_ points_ placed_:located_indices_ search_: medians_:medians low_:lower "
        "high_:upper centre_:mean spread_:std slopes_:coef_ traits_:kernel_columns_ values_ "
        "covariance_",
    ),
}


def migrate_format_1(stored: State, trust_code: bool) -> State:
    model = read_pickle(stored["model"], run_code=trust_code)
    plan = get_state(model)["plan"]
    if code := list_embedded_code(plan):
        if not trust_code:
            raise UntrustedCodeError
        _wrap_embedded_code(get_state(model), plan)
    manifest = encode_value(_convert_value(model))
    return {"card": stored["card"] | {"code": code}, "model": manifest}


def _wrap_embedded_code(model: State, plan: State) -> None:
    steps = get_state(model["recipe"])["steps"]
    for step, settings in zip(steps, plan["preprocess"]["steps"], strict=True):
        if is_import_path(settings["use"]) and step.state["transformer"] is not None:
            step.state["transformer"] = EmbeddedCode(step.state["transformer"])
    for member in map(get_state, model["members"]):
        if is_import_path(plan["members"][member["name"]]["candidate"]["learner"]):
            wrapper = member["predictor"].state
            code = EmbeddedCode(wrapper["predictor"])
            wrapper["predictor"] = _make_record("external_predictor", code=code, column_names=None)


def _convert_value(value: Any) -> Any:
    name = type(value).__name__
    if isinstance(value, (*SCALARS, np.generic, Record, EmbeddedCode)):
        return value
    if isinstance(value, list | tuple):
        return type(value)(map(_convert_value, value))
    if isinstance(value, dict):
        return {_convert_value(key): _convert_value(item) for key, item in value.items()}
    if isinstance(value, np.ndarray):
        return value.tolist() if value.dtype == object else value
    if name in CLASSES:
        record = _rename_fields(name, get_state(value))
        if restructure := RESTRUCTURINGS.get(name):
            restructure(record.fields)
        return record
    if name in SKLEARN_CONVERTERS:
        return SKLEARN_CONVERTERS[name](_LazyState(get_state(value)))
    return restore_array(value)


def _rename_fields(class_name: str, state: State) -> Record:
    tag, field_specs = CLASSES[class_name]
    new_names = {spec.split(":")[0]: spec.split(":")[-1] for spec in field_specs.split()}
    state = {name: value for name, value in state.items() if name not in SKLEARN_INPUT_FIELDS}
    require_fields(f'the class "{class_name}"', state, set(new_names))
    if class_name == "Step":
        _attach_selected_columns(state)
    return Record(tag, {new: _convert_value(state[old]) for old, new in new_names.items() if new})


def _attach_selected_columns(step: State) -> None:
    """A selector's choice is read off its step's outputs, which spares decoding a forest."""
    name = type(step["transformer"]).__name__
    if name in ("VarianceThreshold", "SelectFromModel"):
        indices = [step["inputs"].index(sources[0]) for sources in step["outputs"].values()]
        fields = {"columns_": np.array(indices, int)}
        if name == "SelectFromModel":
            fields["threshold"] = get_state(step["transformer"])["threshold"]
        tag = "importance_selector" if name == "SelectFromModel" else "variance_selector"
        step["transformer"] = Record(tag, fields)


def _restructure_model(fields: State) -> None:
    fields["trend"], fields["time_columns"] = None, []
    fields["widening"] = _make_record(
        "horizon_widening", jump=0, slope=0, validated_horizon=0, fold_horizon=0
    )
    fields["plan"]["preprocess"] |= {"outliers": "keep", "trend": "none", "half_life": None}
    for member in fields["plan"]["members"].values():
        member["iteration_count"] = member.pop("rounds")


def _restructure_domain(fields: State) -> None:
    fields["labels"] = {name: list(labels) for name, labels in fields["labels"].items()}
    fields["usual_ranges"] = {}


def _restructure_schema(fields: State) -> None:
    fields["transaction_date"] = None


def _restructure_column(fields: State) -> None:
    fields.update(
        other_units=(), m_is_million=False, missing_words=(), max_year=2068, is_legacy=True
    )


def _restructure_kriging(fields: State) -> None:
    scaler = {name: fields.pop(name) for name in ("medians", "lower", "upper", "mean", "std")}
    fields["scaler_"] = Record("covariate_scaler", scaler)


def _restructure_encoder(fields: State) -> None:
    bins = {name: fields.pop(name) for name in ("columns", "starts", "widths")}
    fields["bins"] = Record("quantile_bins", bins)


def _restructure_process(fields: State) -> None:
    """Format 1 had one expert, and a kernel with only the rough term and no bins."""
    scales, empty = fields.pop("scales"), np.zeros(0)
    kernel = _make_record(
        "warped_kernel",
        bins=_make_record("quantile_bins", columns=empty.astype(int), starts=empty, widths=empty),
        smooth_scales=np.zeros_like(scales),
        mixing=np.zeros((0, 0)),
        hidden_weights=np.zeros((1, 0)),
        output_weights=np.zeros((0, 0)),
        rough_scales=scales,
        log_variances=np.array([-np.inf, 0]),
        noise=0.0,
    )
    process = _make_record(
        "gaussian_process",
        kernel=kernel,
        centers=np.zeros((1, len(scales))),
        supports=np.arange(len(fields["rows"]))[None],
        dual_coef=fields.pop("dual_coef")[None],
        means=np.zeros(1),
    )
    fields |= {"rows": fields["rows"] / scales, "processes": [process]}


RESTRUCTURINGS: dict[str, Callable[[State], None]] = {
    "Inputs": _restructure_encoder,
    "Centres": _restructure_process,
    "Model": _restructure_model,
    "Places": lambda fields: fields.update(areas=[]),
    "Intervals": lambda fields: fields.update(calibration_rows=None),
    "Explainer": lambda fields: fields.update(reference_rows=[], mean_effects=0.0),
    "Familiarity": _restructure_domain,
    "Place": _restructure_kriging,
    "Schema": _restructure_schema,
    "Column": _restructure_column,
}


class _LazyState(dict[str, Any]):
    """An estimator's attributes, of which only those that are read get converted."""

    def __getitem__(self, name: str) -> Any:
        return _convert_value(super().__getitem__(name))


def _make_record(tag: str, **fields: Any) -> Record:
    return Record(tag, fields)


def _convert_one_hot(state: State) -> Record:
    labels, has_rare_labels = [], []
    for values, rare in zip(state["categories_"], state["_infrequent_indices"], strict=True):
        texts = ["" if value != value else str(value) for value in values]
        rare_indices = set() if rare is None else set(rare.tolist())
        labels.append([text for index, text in enumerate(texts) if index not in rare_indices])
        has_rare_labels.append(bool(rare_indices))
    return _make_record(
        "one_hot_encoder",
        min_frequency=state["min_frequency"],
        max_categories=state["max_categories"],
        labels_=labels,
        has_rare_labels_=has_rare_labels,
    )


def _convert_linear(state: State) -> Record:
    return _make_record("linear_predictor", coef=state["coef_"], intercept=state["intercept_"])


SKLEARN_CONVERTERS: dict[str, Callable[[State], Record]] = {
    "OneHotEncoder": _convert_one_hot,
    "LinearRegression": _convert_linear,
    "Ridge": _convert_linear,
    "DummyRegressor": lambda state: _make_record(
        "linear_predictor",
        coef=np.zeros(state["n_features_in_"]),
        intercept=state["constant_"].item(),
    ),
    "SVR": lambda state: _make_record(
        "support_vector_predictor",
        support_vectors=state["support_vectors_"],
        dual_coef=state["dual_coef_"].ravel(),
        intercept=state["intercept_"].item(),
        kernel=state["kernel"],
        kernel_parameters={
            "gamma": state["_gamma"],
            "degree": state["degree"],
            "coef0": state["coef0"],
        },
    ),
    "SimpleImputer": lambda state: _make_record(
        "imputer",
        strategy=state["strategy"],
        fill_value=state["fill_value"],
        fill_values_=list(state["statistics_"]),
    ),
    "KNNImputer": lambda state: _make_record(
        "neighbor_imputer", n_neighbors=state["n_neighbors"], rows_=state["_fit_X"]
    ),
    "MissingIndicator": lambda state: _make_record(
        "missing_indicator", columns_=state["features_"]
    ),
    "StandardScaler": lambda state: _make_record(
        "standard_scaler", mean_=state["mean_"], std_=state["scale_"]
    ),
    "MinMaxScaler": lambda state: _make_record(
        "min_max_scaler",
        low=state["feature_range"][0],
        high=state["feature_range"][1],
        clip=state["clip"],
        scale_=state["scale_"],
        offset_=state["min_"],
    ),
    "QuantileTransformer": lambda state: _make_record(
        "quantile_transformer",
        output_distribution=state["output_distribution"],
        n_quantiles=state["n_quantiles"],
        quantiles_=state["quantiles_"].T,
    ),
}
