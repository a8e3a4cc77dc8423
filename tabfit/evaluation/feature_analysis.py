"""The analyses that depend on the training rows and their features, but on no candidate."""

from dataclasses import dataclass

from tabfit.evaluation.generalization import GeneralizationGap, compute_generalization_gaps
from tabfit.evaluation.importance import PermutationImportance, compute_permutation_importance
from tabfit.evaluation.learning_curve import CurvePoint, compute_learning_curve
lazy from tabfit.evaluation.surrogate import SurrogateTrainer


@dataclass(frozen=True)
class FeatureAnalysis:
    time_column: str | None
    generalization_gaps: list[GeneralizationGap]
    learning_curve: list[CurvePoint]
    importance: PermutationImportance | None

    @property
    def important_inputs(self) -> list[str]:
        """The inputs that are not removable, by descending importance."""
        columns = self.importance.columns if self.importance else []
        return [name for item in columns if not item.is_removable for name in item.input_names]


def analyze_features(trainer: SurrogateTrainer) -> FeatureAnalysis:
    curve, folds = compute_learning_curve(trainer)
    time_column = trainer.splitter.time_column
    if time_column not in trainer.frame.select_dtypes(["number", "datetime"]):
        time_column = None
    return FeatureAnalysis(
        time_column=time_column,
        generalization_gaps=compute_generalization_gaps(trainer, time_column),
        learning_curve=curve,
        importance=compute_permutation_importance(trainer, folds) if folds else None,
    )
