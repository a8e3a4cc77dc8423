"""The model that a server responds with, which follows promotions and rollbacks."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from tabfit.common.errors import TabfitError
from tabfit.modeling.comparables import Comparables
from tabfit.modeling.model import Model
from tabfit.registry.loading import read_registry
from tabfit.registry.resolution import resolve_model, split_suffix
from tabfit.serving.description import describe_model
from tabfit.serving.messages import ModelDescription

POLL_INTERVAL_SECONDS = 1
RETRY_INTERVAL_SECONDS = 10  # An unreachable remote may come back.

logger = logging.getLogger("uvicorn.error")


@dataclass(frozen=True)
class ServedModel:
    model: Model
    label: str
    comparables: Comparables | None
    description: ModelDescription


@dataclass(frozen=True)
class LoadFailure:
    change_id: str | None
    retry_time: float


class ModelReloader:
    """`served` is only ever replaced whole, by a model that has just made a prediction."""

    def __init__(self, spec: str | None, with_comparables: bool, trust_code: bool = False) -> None:
        self.spec, self.with_comparables, self.trust_code = spec, with_comparables, trust_code
        self.follows_production = spec is None or split_suffix(spec)[0] == "production"
        # This is read first, so that a promotion during the loading is not missed.
        self.change_id = _read_change_id() if self.follows_production else None
        self.served = self._load_model()
        self.failure: LoadFailure | None = None

    def reload_if_changed(self) -> None:
        change_id, failure = None, self.failure
        try:
            if (change_id := _read_change_id()) == self.change_id:
                return
            if failure and failure.change_id == change_id and time.monotonic() < failure.retry_time:
                return
            self.served, self.change_id, self.failure = self._load_model(), change_id, None
            logger.warning("Production changed: now serving %s.", self.served.label)
        except Exception as error:  # A model may hold code, so loading one can raise anything.
            if not failure or failure.change_id != change_id:
                logger.error("Still serving %s. Production fails: %s", self.served.label, error)
            self.failure = LoadFailure(change_id, time.monotonic() + RETRY_INTERVAL_SECONDS)

    @contextmanager
    def follow_production(self) -> Iterator[None]:
        """Poll the registry in the background, unless one fixed model was named."""
        stop_event = threading.Event()

        def poll_registry() -> None:
            while self.follows_production and not stop_event.wait(POLL_INTERVAL_SECONDS):
                self.reload_if_changed()

        threading.Thread(target=poll_registry, daemon=True).start()
        try:
            yield
        finally:
            stop_event.set()

    def _load_model(self) -> ServedModel:
        resolved = resolve_model(self.spec, self.trust_code)
        resolved.model.predict_details([resolved.model.typical], explain=True)
        comparables = None
        if self.with_comparables:
            try:
                comparables = Comparables(resolved.model, resolved.read_training_rows())
            except TabfitError as error:  # Missing training rows must not block a rollback.
                logger.warning("There will be no comparables. %s", error)
        description = describe_model(resolved, comparables)
        return ServedModel(resolved.model, resolved.label, comparables, description)


def _read_change_id() -> str:
    """Return a value that changes when production does. It is cheap enough to poll."""
    registry = read_registry()
    return f"{len(registry.changes)} {registry.production and registry.production.commit}"
