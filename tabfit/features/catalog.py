"""The steps that `preprocess.steps` can name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from tabfit.features.transformers.buckets import Discretizer
from tabfit.features.transformers.clusters import ClusterSimilarity
from tabfit.features.transformers.column_selection import ImportanceSelector, VarianceSelector
from tabfit.features.transformers.date_parts import DateParts
from tabfit.features.transformers.distance import LocationDistance
from tabfit.features.transformers.elapsed import ElapsedDays
from tabfit.features.transformers.frequency import FrequencyEncoder
from tabfit.features.transformers.imputation import Imputer
from tabfit.features.transformers.integer_codes import IntegerCodeEncoder
from tabfit.features.transformers.missing_indicator import MissingIndicator
from tabfit.features.transformers.neighbor_imputation import NeighborImputer
from tabfit.features.transformers.one_hot import OneHotEncoder
from tabfit.features.transformers.ordinal import OrdinalEncoder
from tabfit.features.transformers.power import PowerTransformer
from tabfit.features.transformers.quantile import QuantileTransformer
from tabfit.features.transformers.ratio import Ratio
from tabfit.features.transformers.ratio_search import RatioSearch
from tabfit.features.transformers.scaling import MinMaxScaler, StandardScaler
from tabfit.features.transformers.similarity import Similarity
from tabfit.features.transformers.spatial_kriging import SpatialKriging
from tabfit.features.transformers.target_encoding import TargetEncoder
from tabfit.features.transformers.temporal_neighbors import TemporalNeighbors
from tabfit.features.transformers.text import TextRegressor

type ColumnKind = Literal["number", "category", "date", "text", "coordinates", "any"]


@dataclass(frozen=True)
class StepSpec:
    factory: Callable[..., Any]
    default_kind: ColumnKind = "number"  # The columns that it gets when the step names none.
    keeps_inputs: bool = False
    min_columns: int = 1
    uses_covariates: bool = False  # Whether all other numbers and dates follow its columns.
    skips_weak_columns: bool = False  # Those that `screen` has hidden, even if the step names them.


STEPS = {
    "impute": StepSpec(Imputer),
    "impute_neighbours": StepSpec(NeighborImputer),
    "blank_indicator": StepSpec(MissingIndicator, keeps_inputs=True),
    "one_hot": StepSpec(OneHotEncoder, "category"),
    "ordinal": StepSpec(OrdinalEncoder, "category"),
    "target_encoding": StepSpec(
        TargetEncoder, "category", keeps_inputs=True, skips_weak_columns=True
    ),
    "frequency": StepSpec(FrequencyEncoder, "category", keeps_inputs=True, skips_weak_columns=True),
    "integer_codes": StepSpec(IntegerCodeEncoder, keeps_inputs=True, skips_weak_columns=True),
    "standardise": StepSpec(StandardScaler),
    "min_max": StepSpec(MinMaxScaler),
    "log": StepSpec(lambda: PowerTransformer(0)),
    "root": StepSpec(lambda: PowerTransformer(0.5)),
    "power": StepSpec(PowerTransformer),
    "quantile": StepSpec(QuantileTransformer),
    "buckets": StepSpec(Discretizer),
    "ratio": StepSpec(Ratio, keeps_inputs=True, min_columns=2),
    "found_ratios": StepSpec(RatioSearch, keeps_inputs=True, skips_weak_columns=True),
    "similarity": StepSpec(Similarity, keeps_inputs=True),
    "clusters": StepSpec(ClusterSimilarity, "coordinates", keeps_inputs=True),
    "date_parts": StepSpec(DateParts, "date", keeps_inputs=True),
    "elapsed": StepSpec(ElapsedDays, "date", keeps_inputs=True, min_columns=2),
    "distance": StepSpec(LocationDistance, keeps_inputs=True, min_columns=4),
    "place": StepSpec(
        SpatialKriging, "coordinates", keeps_inputs=True, min_columns=2, uses_covariates=True
    ),
    "moment": StepSpec(TemporalNeighbors, "date", keeps_inputs=True, uses_covariates=True),
    "text": StepSpec(TextRegressor, "text"),
    "drop": StepSpec(lambda: None, "any"),
    "drop_constant": StepSpec(VarianceSelector),
    "drop_unimportant": StepSpec(ImportanceSelector),
}
