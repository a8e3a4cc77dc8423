"""From a training plan to a complete model: members, intervals, explainer and domain."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from tabfit.common.parallel import map_in_threads
from tabfit.common.progress import logger
from tabfit.common.sampling import sample_indices
from tabfit.features.prepared import PreparedFeatures
from tabfit.features.trend.index import make_adjustment
from tabfit.modeling.bounds import find_target_bounds
from tabfit.modeling.candidates import fit_member
from tabfit.modeling.domain import TrainingDomain
from tabfit.modeling.explanations import Explainer
from tabfit.modeling.horizon import HorizonWidening
from tabfit.modeling.intervals import ConformalIntervals
from tabfit.modeling.member_cache import MemberCache
from tabfit.modeling.members import Member
from tabfit.modeling.model import Model
from tabfit.modeling.plan import TrainingPlan
from tabfit.modeling.typical import find_typical_row
from tabfit.schema.columns import Schema, convert_to_columns, take_rows

MAX_IMPORTANCE_ROWS = 500


def assemble_model(
    plan: TrainingPlan,
    frame: pd.DataFrame,
    schema: Schema,
    features: PreparedFeatures,
    oof_predictions: np.ndarray,
    members: list[Member] | None = None,
    widening: HorizonWidening | None = None,
    cache: MemberCache | None = None,
) -> tuple[Model, np.ndarray]:
    """Return the model, and cross-fitted interval bounds around `oof_predictions`."""
    y, fold, trend = features.y, features.full_train, features.trend
    schema, members = schema.restrict_labels(frame), members or _fit_members(plan, features, cache)
    bounds = find_target_bounds(y[fold.train], plan.compare.objective)
    columns = convert_to_columns(frame[schema.input_names])
    X = np.zeros((len(y), fold.X_train.shape[1]), np.float32)
    X[fold.train], X[fold.valid] = fold.X_train, fold.X_valid

    adjustment = make_adjustment(trend, columns)
    intervals, oof_bounds = ConformalIntervals.fit(
        X,
        adjustment.remove(oof_predictions),
        adjustment.remove(y),
        features.weights,
        plan.train.level,
        features.splitter,
    )
    oof_bounds = adjustment.apply(oof_bounds.T).T
    half_widths = (oof_bounds[:, 1] - oof_bounds[:, 0]) / 2
    widening = widening or HorizonWidening.fit(
        features.horizon_errors, half_widths, plan.train.level
    )
    domain = TrainingDomain.fit(columns, schema, y[fold.train], bounds[1])
    if trend:
        domain = domain.allow_later_times(
            features.time_proxies, trend.last_time + widening.validated_horizon
        )
    explainer = Explainer.fit(members, X, features.pipeline.composite_indices)
    model = Model(
        schema=schema,
        pipeline=features.pipeline,
        trend=trend,
        time_columns=features.time_proxies,
        members=members,
        bounds=bounds,
        intervals=intervals,
        widening=widening,
        domain=domain,
        explainer=explainer.choose_method(frame, schema),
        importance=dict.fromkeys(schema.input_names, 0.0),
        typical=find_typical_row(frame, schema, domain.spatial, features.time_proxies),
        plan=plan.model_dump(mode="json"),
    )
    sample = sample_indices(len(X), MAX_IMPORTANCE_ROWS)
    _, effects = model.compute_effects(take_rows(columns, sample), X[sample], approximate=True)
    sizes = np.abs(effects - effects.mean(axis=0)).mean(axis=0) + 1e-300
    importance = dict(zip(schema.input_names, (sizes / sizes.sum()).tolist(), strict=True))
    return replace(model, importance=importance), oof_bounds.clip(*bounds)


def _fit_members(
    plan: TrainingPlan, features: PreparedFeatures, cache: MemberCache | None
) -> list[Member]:
    def fit_final_member(name: str) -> Member:
        logger.info("%s: all training rows", name)
        planned, fold = plan.members[name], features.full_train
        return fit_member(
            name, planned.candidate, fold, plan.compare, planned.iteration_count, is_final=True
        )[0]

    def get_member(name: str) -> Member:
        fit = partial(fit_final_member, name)
        member = cache.get_or_fit(name, plan, fit) if cache else fit()
        return replace(member, weight=plan.members[name].weight)

    return map_in_threads(get_member, plan.members)
