"""A structural time-series model, written as a Gaussian process over binned values.

The series is a sum of a random walk with drift, a trend whose slope decays (an integrated
Ornstein-Uhlenbeck process), an annual season, short-lived noise and white noise. Their variances
maximise the marginal likelihood, which is the product of the one-step-ahead forecast densities. The
posterior mean gives the smoothed index and its extrapolation, and its variance the uncertainty.
"""

from dataclasses import dataclass

import numpy as np

# In units of the series' span. The forecasts are averaged by their likelihoods.
DAMPING_TIMES = (0.3, 1, 3, 10)
DRIFT_VARIANCE = 3  # Of the random walk's constant slope, relative to its own variance.
NOISE_TIME = 0.015
HARMONICS = np.arange(1, 4)
LEVEL_VARIANCE = 100.0  # A diffuse prior on the standardized series' level.
INITIAL_AMPLITUDES = np.array([0.3, 3, 0.1, 0.1, 0.1])
ITERATION_COUNT, WARM_ITERATION_COUNT = 20, 8


@dataclass(frozen=True)
class SeriesForecast:
    levels: np.ndarray  # The random walk plus the trend, at the requested times.
    variances: np.ndarray
    season_coef: np.ndarray


def compute_season_basis(phases: np.ndarray) -> np.ndarray:
    """Return Fourier terms of `phases`, in years. Higher harmonics get less prior variance."""
    angles = 2 * np.pi * phases[:, None] * HARMONICS
    return np.hstack([np.cos(angles) / HARMONICS, np.sin(angles) / HARMONICS])


def forecast_series(
    times: np.ndarray,
    values: np.ndarray,
    noise_variances: np.ndarray,
    season_basis: np.ndarray,
    query_times: np.ndarray,
    damping_times: tuple[float, ...] = DAMPING_TIMES,
) -> SeriesForecast:
    """`times` run from 0 to 1. `season_basis` may be all zeros, to fit no season."""
    center = np.average(values, weights=1 / noise_variances)
    scale = np.sqrt(
        np.average((values - center) ** 2 + noise_variances, weights=1 / noise_variances)
    )
    values, noise = (values - center) / scale, np.diag(noise_variances) / scale**2
    other_kernels = [
        season_basis @ season_basis.T,
        np.exp(-np.abs(times[:, None] - times) / NOISE_TIME),
        np.eye(len(times)),
    ]
    forecasts, log_likelihoods = [], []
    amplitudes, iteration_count = INITIAL_AMPLITUDES, ITERATION_COUNT
    for damping_time in damping_times:
        kernels = np.array(
            [*_compute_level_kernels(times[:, None], times, damping_time), *other_kernels]
        )
        amplitudes, precision = _fit_amplitudes(
            kernels, noise + LEVEL_VARIANCE, values, amplitudes, iteration_count
        )
        iteration_count = WARM_ITERATION_COUNT
        duals = precision @ values
        log_likelihoods.append((np.linalg.slogdet(precision)[1] - values @ duals) / 2)
        cross, prior = (
            LEVEL_VARIANCE
            + np.tensordot(amplitudes[:2], _compute_level_kernels(*pair, damping_time), 1)
            for pair in ((query_times[:, None], times), (query_times, query_times))
        )
        variances = prior - np.sum(cross @ precision * cross, axis=1)
        forecasts.append((cross @ duals, variances, amplitudes[2] * season_basis.T @ duals))
    weights = np.exp(np.array(log_likelihoods) - max(log_likelihoods))
    levels, variances, season_coef = (
        np.average(parts, axis=0, weights=weights) for parts in zip(*forecasts, strict=True)
    )
    return SeriesForecast(
        center + scale * levels, scale**2 * variances.clip(0), scale * season_coef
    )


def _compute_level_kernels(s: np.ndarray, t: np.ndarray, damping_time: float) -> np.ndarray:
    """Return the covariances of the random walk and of the damped trend."""
    earlier = np.minimum(s, t)
    decays = [np.expm1(-lag / damping_time) for lag in (s, t, np.abs(s - t))]
    trend = damping_time**2 * (2 * earlier / damping_time + decays[0] + decays[1] - decays[2])
    return np.array([earlier + DRIFT_VARIANCE * s * t, trend])


def _fit_amplitudes(
    kernels: np.ndarray,
    fixed_covariance: np.ndarray,
    values: np.ndarray,
    initial: np.ndarray,
    iteration_count: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each kernel's variance by MacKay's fixed-point iteration, and the precision matrix."""
    amplitudes = np.maximum(initial, 0.01 * INITIAL_AMPLITUDES)  # Near 0, one could not recover.
    for _ in range(iteration_count):
        precision = np.linalg.inv(np.tensordot(amplitudes, kernels, 1) + fixed_covariance)
        duals = precision @ values
        explained = np.maximum(kernels @ duals @ duals, 0)
        expected = np.maximum(np.tensordot(kernels, precision, 2), 1e-12)
        amplitudes = np.maximum(amplitudes * explained / expected, 1e-8)
    precision = np.linalg.inv(np.tensordot(amplitudes, kernels, 1) + fixed_covariance)
    return amplitudes, precision
