"""Greedy forward selection among alternatives, by a proxy model's out-of-fold error."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tabfit.common.parallel import map_in_threads
from tabfit.common.progress import logger
from tabfit.features.fold_state import FoldState

MIN_GAIN = 0.002  # The fraction of the error that an alternative must remove.
MAX_SCORED_ROWS = 12_000  # Random folds are scored until they hold this many validation rows.

type Change = Callable[[FoldState], FoldState]


@dataclass
class ForwardSelector:
    """The last state holds all training rows, and is never scored.

    Random folds all take the same choice. A forward fold chooses by the earlier folds alone, so
    that no later target reaches its predictions.
    """

    states: list[FoldState]
    trials: list[dict[str, Any]] = field(default_factory=list)

    def apply_change(self, change: Change) -> None:
        self.states = map_in_threads(change, self.states)

    def select_change(
        self,
        alternatives: Mapping[str, Change],
        default: Change | None = None,
        min_gain: float = MIN_GAIN,
    ) -> None:
        """Apply the best of `alternatives` if it gains `min_gain`, and `default` otherwise."""
        scored = self.states[: self._count_scored_states()]
        if not (scored and alternatives):
            self.apply_change(default or (lambda state: state))
            return
        logger.info("trying %s", ", ".join(alternatives))
        changes = [default or (lambda state: state), *alternatives.values()]
        outcomes = [self._score_change(change, scored) for change in changes]
        errors = np.array([[state.proxy_error for state in states] for states in outcomes])
        ratios = (errors + 1e-300) / (errors[0] + 1e-300)
        is_forward = self.states[0].data.splitter.is_forward

        def choose_change(index: int) -> int:
            evidence = ratios[:, :index] if is_forward else ratios
            gains = 1 - evidence.mean(axis=1) if evidence.size else np.zeros(1)
            return int(np.argmax(gains)) if gains.max() > min_gain else 0

        def apply_choice(index: int) -> FoldState:
            choice = choose_change(index)
            if index < len(scored):
                return outcomes[choice][index]
            return changes[choice](self.states[index])

        final_choice = choose_change(len(scored))
        for index, name in enumerate(alternatives, start=1):
            error, gain = errors[index].mean(), 1 - ratios[index].mean()
            self.record_trial(name, error, gain, is_kept=index == final_choice)
        self.states = map_in_threads(apply_choice, range(len(self.states)))

    def measure_change(self, name: str, undo: Change) -> None:
        """Record what a required setting gains or costs, against the states that `undo` gives."""
        if scored := self.states[: self._count_scored_states()]:
            error = np.mean([state.proxy_error for state in scored])
            other_error = np.mean([state.proxy_error for state in self._score_change(undo, scored)])
            self.record_trial(name, error, 1 - error / (other_error + 1e-300), is_kept=True)

    def record_trial(self, name: str, error: float, gain: float, is_kept: bool) -> None:
        metric = self.states[0].data.objective.name
        self.trials.append(
            {"tried": name, metric: float(error), "gain": float(gain), "kept": is_kept}
        )

    def _count_scored_states(self) -> int:
        folds = self.states[:-1]
        if self.states[0].data.splitter.is_forward:
            return len(folds)
        cumulative_rows = np.cumsum([len(state.valid) for state in folds])
        return min(max(2, int(np.searchsorted(cumulative_rows, MAX_SCORED_ROWS)) + 1), len(folds))

    def _score_change(self, change: Change, states: list[FoldState]) -> list[FoldState]:
        def change_and_score(state: FoldState) -> FoldState:
            changed = change(state)
            _ = changed.proxy_error  # It is cached, so this thread does the work.
            return changed

        return map_in_threads(change_and_score, states)
