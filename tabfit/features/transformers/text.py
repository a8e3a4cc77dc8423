"""Features of free text."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
lazy from sklearn.feature_extraction.text import HashingVectorizer
lazy from sklearn.linear_model import Ridge

from tabfit.features.transformers.base import FitContext, OutputSources, Transformer

HASH_SIZE = 2**16
FOLD_COUNT = 5
# In scripts without spaces, such as Chinese, each character is a token.
TOKEN_PATTERN = r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+"


@dataclass(eq=False, repr=False)
class TextRegressor(Transformer):
    """A text's length, and a cross-fitted ridge regression on its unigrams and bigrams.

    Tokens are hashed, so the model holds none of the text.
    """

    uses_target = True
    takes_labels = True

    alpha: float = 1
    coef_: list[np.ndarray] = field(init=False)

    def fit_array(self, X: np.ndarray, context: FitContext) -> np.ndarray:
        scores = np.zeros(X.shape)
        self.coef_ = []
        for column, texts in enumerate(X.T):
            tokens = _hash_tokens(texts)
            for train, valid in context.splitter.make_inner_splits(FOLD_COUNT):
                scores[valid, column] = tokens[valid] @ self._fit_ridge(tokens, context, train)
            self.coef_.append(self._fit_ridge(tokens, context, np.arange(len(X))))
        return np.hstack([scores, _compute_lengths(X)])

    def transform_array(self, X: np.ndarray) -> np.ndarray:
        scores = [_hash_tokens(texts) @ coef for texts, coef in zip(X.T, self.coef_, strict=True)]
        return np.column_stack([*scores, _compute_lengths(X)])

    def get_output_sources(self, inputs: Sequence[str]) -> OutputSources:
        return {f"{name}: {suffix}": [name] for suffix in ("words", "length") for name in inputs}

    def _fit_ridge(self, tokens: Any, context: FitContext, indices: np.ndarray) -> np.ndarray:
        y, weights = context.y[indices], context.weights[indices]
        ridge = Ridge(self.alpha, fit_intercept=False, solver="lsqr")
        ridge.fit(tokens[indices], y - np.average(y, weights=weights), weights / weights.mean())
        return np.asarray(ridge.coef_, np.float32)


def _hash_tokens(texts: np.ndarray) -> Any:
    codes, distinct_texts = pd.factorize(texts)
    hasher = HashingVectorizer(
        n_features=HASH_SIZE, ngram_range=(1, 2), token_pattern=TOKEN_PATTERN
    )
    return hasher.transform(distinct_texts)[codes]


def _compute_lengths(X: np.ndarray) -> np.ndarray:
    return np.vectorize(len, otypes=[float])(X)
