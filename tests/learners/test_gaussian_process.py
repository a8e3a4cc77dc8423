import numpy as np
import pytest
from scipy.spatial.distance import cdist

from tabfit import load
from tabfit.learners import gaussian_process
from tabfit.learners.covariance import Covariance, compute_distances
from tabfit.learners.gaussian_process import GaussianProcessLearner
from tabfit.learners.task import Dataset, Task
from tabfit.learners.warped_kernel import WarpedKernel
from tests.support.fitting import fit_test_model
from tests.support.gradients import estimate_gradient
from tests.support.tables import make_sales


def compute_score(gram, y, likelihood_weight):
    """The score of one block, with its mean and variance profiled out, by brute force."""
    count, inverse = len(y), np.linalg.inv(gram)
    centered = y - (inverse @ y).sum() / inverse.sum()
    log_determinant = np.linalg.slogdet(gram)[1] + np.log(inverse.sum())
    likelihood = -((count - 1) * np.log(centered @ inverse @ centered) + log_determinant) / 2
    system = np.block([[gram, np.ones((count, 1))], [np.ones(count), 0]])
    residuals = []
    for row in range(count):
        others = np.delete(np.arange(count + 1), row)
        weights = np.linalg.solve(system[np.ix_(others, others)], system[others, row])
        residuals.append(y[row] - weights[:-1] @ np.delete(y, row))
    loo_score = -np.log(np.linalg.norm(residuals))
    return likelihood_weight * likelihood / count + (1 - likelihood_weight) * loo_score


def compute_gram(kernel, X):
    smooth, rough = (compute_distances(points, points) for points in kernel.embed_rows(X))
    smooth_variance, rough_variance = np.exp(kernel.log_variances)
    return smooth_variance * (1 + smooth) * np.exp(-smooth) + rough_variance * np.exp(-rough)


@pytest.mark.parametrize("seed", range(4))
def test_the_compiled_covariance_equals_that_of_the_embedding(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(70, [1, 5, 16, 40][seed]))
    X[:, 0] = X[:, 0].round()  # These values lie on the edges of bins.
    initial = WarpedKernel.from_importances(X, random.random(X.shape[1]), 12, 2, random)
    changes = {
        name: random.normal(0, 0.3, v.shape) for name, v in initial.create_parameters().items()
    }
    kernel, X = initial.apply_parameters(changes), np.vstack([X, 1000 * X[:2]])
    points, indices = kernel.encode_points(X), random.permutation(70)[:45]
    matrix, coefficients = kernel.compute_covariances(points, indices, points), random.random(45)
    products = kernel.compute_covariances(points, indices, points, coefficients)
    assert points.shape[1] == kernel.axis_count
    np.testing.assert_allclose(products, coefficients @ matrix)
    np.testing.assert_allclose(matrix, compute_gram(kernel, X)[indices], atol=2e-5)


@pytest.mark.parametrize("likelihood_weight", [0, 0.4, 1])
def test_kernel_gradients_agree_with_finite_differences(likelihood_weight, monkeypatch):
    monkeypatch.setattr("tabfit.learners.warped_kernel.MAX_WARPED_COLUMNS", 2)
    random = np.random.default_rng(0)
    X, y, weights = random.normal(size=(14, 3)), random.normal(size=14), random.uniform(1, 2, 14)
    initial = WarpedKernel.from_importances(X, np.array([1, 0.5, 0.1]), 12, 3, random)
    parameters = {
        name: random.normal(0, 0.1, zeros.shape)
        for name, zeros in initial.create_parameters().items()
    }

    def compute_value():
        kernel = initial.apply_parameters(parameters)
        gram = compute_gram(kernel, X)
        return compute_score(gram + np.diag(kernel.noise / weights), y, likelihood_weight)

    kernel = initial.apply_parameters(parameters)
    gradients = kernel.compute_gradients(X[None], y[None], weights[None], likelihood_weight)
    for name, parameter in parameters.items():
        expected = estimate_gradient(compute_value, parameter)
        np.testing.assert_allclose(gradients[name], expected, atol=1e-6, err_msg=name)


def test_kriging_gradients_agree_with_finite_differences():
    random = np.random.default_rng(0)
    points, y = random.normal(size=(12, 2)), random.normal(size=12)
    logs = {"scales": np.array([0.2, -0.3]), "noise": np.array([-1.0])}

    def compute_value():
        covariance = Covariance._from_logs(logs)
        scaled = points * covariance.scales
        gram = np.exp(-compute_distances(scaled, scaled)) + covariance.noise * np.eye(12)
        return compute_score(gram, y, likelihood_weight=1)

    gradients = Covariance._from_logs(logs)._compute_gradients(points[None], y[None])
    for name, parameter in logs.items():
        expected = estimate_gradient(compute_value, parameter)
        np.testing.assert_allclose(gradients[name], expected, atol=1e-6)


@pytest.mark.parametrize(("count", "axis_count"), [(1, 1), (6, 2), (20, 13)])
def test_kriging_weights_solve_the_ordinary_kriging_system(count, axis_count):
    random = np.random.default_rng(count)
    points, queries = 6000 + random.normal(size=(2, 30, axis_count))
    queries[0], queries[1] = points[0], 1e30
    neighbors = np.array([random.permutation(30)[: count + 1] for _ in queries])
    covariance = Covariance(random.uniform(0.1, 1, axis_count), noise=0.01)
    is_valid = np.broadcast_to(np.arange(count + 1) < count, neighbors.shape)
    weights = covariance.compute_kriging_weights(queries, points, neighbors, is_valid)
    for query, indices, actual in zip(queries, neighbors[:, :count], weights, strict=True):
        scaled = np.vstack([points[indices], query]) * covariance.scales
        system = np.exp(-cdist(scaled, scaled)) + 0.01 * np.eye(count + 1)
        right_side = np.append(system[-1, :-1], 1)
        system[-1], system[:, -1], system[-1, -1] = 1, 1, 0
        np.testing.assert_allclose(
            actual, [*np.linalg.solve(system, right_side)[:-1], 0], atol=1e-5
        )


@pytest.mark.parametrize("max_exact_rows", [5000, 1000], ids=["exact", "local"])
def test_it_learns_an_oblique_metric_and_predicts_a_row_as_its_batch(max_exact_rows, monkeypatch):
    monkeypatch.setattr(gaussian_process, "MAX_EXACT_ROWS", max_exact_rows)
    X = np.random.default_rng(0).normal(size=(2300, 6)).astype(np.float32)
    y = np.sin(3 * (X[:, 0] - X[:, 1])).astype(float)
    predictor = GaussianProcessLearner().fit(Task(Dataset(X[:2100], y[:2100]))).predictor
    predictions = predictor.predict(X[2100:])
    assert np.std(predictions - y[2100:]) < 0.15 * y.std()
    assert predictor.predict(X[-1:]) == pytest.approx(predictions[-1], abs=1e-9)


def test_the_card_discloses_the_stored_rows(tmp_path):
    fit_test_model(make_sales(100), "kernel").save(tmp_path / "model.joblib")
    assert "each row's features" in str(load(tmp_path / "model.joblib").card["holds"])
