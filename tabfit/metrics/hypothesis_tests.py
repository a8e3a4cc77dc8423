"""Two-sample tests, each with an effect size.

A sample is a Series whose index holds each row's group. Rows of one group are correlated, so every
test uses the effective sample sizes.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc, kolmogorov, ndtr
lazy from scipy.stats import hypergeom

MAX_LABELS = 20
MIN_EXPECTED_COUNT = 5  # Rarer labels are pooled, since the chi-square test is invalid for them.


@dataclass(frozen=True)
class Difference:
    reference: float  # A statistic of each sample.
    current: float
    effect_size: float
    p_value: float


def compare_distributions(reference: pd.Series, current: pd.Series) -> tuple[Difference, float]:
    """Run the Kolmogorov-Smirnov test. The statistics are medians; the effect size is its distance.

    Also return the value at which the two cumulative distributions differ most.
    """
    samples = np.sort(reference), np.sort(current)
    values = np.concatenate(samples)
    reference_cdf, current_cdf = (
        np.searchsorted(sample, values, side="right") / len(sample) for sample in samples
    )
    distances = np.abs(current_cdf - reference_cdf)
    sizes = _compute_effective_sizes(reference, current, use_ranks=True)
    p_value = float(kolmogorov(distances.max() * np.sqrt(_combine_sizes(*sizes))))
    reference_median, current_median = (float(np.median(sample)) for sample in samples)
    difference = Difference(reference_median, current_median, float(distances.max()), p_value)
    return difference, float(values[distances.argmax()])


def compare_labels(reference: pd.Series, current: pd.Series) -> tuple[Difference, str]:
    """Run the chi-square test. The effect size is the total variation distance.

    Also return the label whose fraction changed most. The statistics are its fractions.
    """
    counts = pd.concat([reference.value_counts(), current.value_counts()], axis=1).fillna(0)
    is_mode = reference == counts.iloc[:, 0].idxmax()
    sizes = np.array(_compute_effective_sizes(is_mode, current))
    fractions = counts / counts.sum()
    pooled = fractions @ sizes / sizes.sum()
    frequent = pooled[pooled * sizes.min() >= MIN_EXPECTED_COUNT].nlargest(MAX_LABELS).index
    frequent_fractions = fractions.loc[frequent].to_numpy()
    observed = np.vstack([frequent_fractions, 1 - frequent_fractions.sum(axis=0)])
    changes, expected = observed[:, 1] - observed[:, 0], observed @ sizes / sizes.sum()
    terms = changes**2 / np.maximum(expected, MIN_EXPECTED_COUNT / sizes.min())
    degrees_of_freedom = max(np.count_nonzero(expected > 1e-12) - 1, 1)
    p_value = float(chdtrc(degrees_of_freedom, _combine_sizes(*sizes) * terms.sum()))
    label = fractions.diff(axis=1).iloc[:, 1].abs().idxmax()
    reference_fraction, current_fraction = fractions.loc[label].tolist()
    distance = float(np.abs(changes).sum() / 2)
    return Difference(reference_fraction, current_fraction, distance, p_value), str(label)


def compare_rates(reference: pd.Series, current: pd.Series) -> Difference:
    """Run Fisher's exact test that the rate of True increased. The effect size is the increase."""
    rates = float(reference.mean()), float(current.mean())
    increase = rates[1] - rates[0]
    if increase <= 0:
        return Difference(*rates, increase, 1.0)
    sizes = np.maximum(np.round(_compute_effective_sizes(reference, current)), 1)
    counts = np.round(sizes * rates)
    p_value = hypergeom.sf(counts[1] - 1, sizes.sum(), counts.sum(), sizes[1])
    return Difference(*rates, increase, float(p_value))


def compare_means(reference: pd.Series, current: pd.Series) -> Difference:
    """Run a z-test that the mean increased. The effect size is the increase."""
    reference_size, current_size = _compute_effective_sizes(reference, current)
    # The smaller sample may lack the long tail of the errors, so the larger variance is used.
    welch_variance = reference.var(ddof=0) / reference_size + current.var(ddof=0) / current_size
    pooled_variance = np.append(reference, current).var() / _combine_sizes(
        reference_size, current_size
    )
    increase = float(current.mean() - reference.mean())
    p_value = ndtr(-increase / np.sqrt(max(welch_variance, pooled_variance))) if increase else 1.0
    return Difference(float(reference.mean()), float(current.mean()), increase, float(p_value))


def adjust_p_values(p_values: list[float]) -> np.ndarray:
    """Apply Holm's correction for multiple tests."""
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)[np.argsort(order)]


def _compute_effective_sizes(
    reference: pd.Series, current: pd.Series, use_ranks: bool = False
) -> tuple[float, float]:
    """Return Kish's effective sample sizes, from the intraclass correlation of `reference`."""
    if reference.index.is_unique:
        return len(reference), len(current)
    values = reference.rank() if use_ranks else reference.astype(float)
    values = values - values.mean()
    # The mean number of other rows in a row's group.
    reference_peers, current_peers = (
        float((sample.index.value_counts() ** 2).sum() / len(sample)) - 1
        for sample in (reference, current)
    )
    sum_of_squares = (values**2).sum()
    group_sum_of_squares = (values.groupby(level=0).sum() ** 2).sum()
    design_effect = group_sum_of_squares / sum_of_squares if sum_of_squares else 1
    # Independent rows stay within two standard errors, which a large group would amplify.
    sampling_margin = 2 * np.sqrt(2 * reference_peers / len(reference))
    correlation = float(np.clip((design_effect - 1 - sampling_margin) / reference_peers, 0, 1))
    return (
        len(reference) / (1 + correlation * reference_peers),
        len(current) / (1 + correlation * current_peers),
    )


def _combine_sizes(first_size: float, second_size: float) -> float:
    """Return the sample size at which one mean has the variance of the difference of two."""
    return first_size * second_size / (first_size + second_size)
