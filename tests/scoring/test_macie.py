from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp

import fst
import scoring
from scoring.macie.likelihood import Parameters, joint_states
from simulations.latent_classes import CODING, draw_annotations, random_macie


def simulated(shape, variants, seed=0, missing=0.0):
    rng = np.random.default_rng(seed)
    model = random_macie(shape, rng)
    table, states = draw_annotations(model, variants, rng)
    return model, table.mask(rng.random(table.shape) < missing), states


def classes_of(model):
    return {name: [a.name for a in own] for name, own in model.classes.items()}


def brute_force(model, table, points):
    """Log p(state, annotations), from the paper's formula on one fine grid over all the factors."""
    by_class = []
    for names, own in zip(classes_of(model).values(), model.fitted.classes, strict=True):
        factors, g, axis = own.loadings.shape[1], len(own.variances), np.linspace(-8, 8, points)
        grid = np.array(np.meshgrid(*[axis] * factors)).reshape(factors, points**factors)
        weights = -np.square(grid).sum(axis=0) / 2
        eta, variances = own.means[:, :, None] + own.loadings @ grid, own.variances[:, None]
        softplus, logs = np.logaddexp(0, eta[:, g:]), []
        for y in table[names].to_numpy()[:, :, None]:
            normal = -np.square(y[:g] - eta[:, :g]) / (2 * variances) - np.log(2 * np.pi * variances) / 2
            total = np.nansum(normal, axis=1) + np.nansum(y[g:] * eta[:, g:] - softplus, axis=1)
            logs.append(logsumexp(total + weights, axis=1) - logsumexp(weights))
        by_class.append(np.array(logs))
    states = joint_states(len(by_class)).astype(int)
    return np.log(model.fitted.shares) + sum(logs[:, states[:, j]] for j, logs in enumerate(by_class))


@pytest.mark.parametrize(
    ("shape", "steepness", "points"),
    [
        (CODING, 1, 101),
        ({"a": (0, 3, 2), "b": (2, 1, 2)}, 6, 251),
        ({"a": (1, 4, 3)}, 2, 51),
        ({"a": (0, 30, 1), "b": (3, 2, 0), "c": (1, 0, 0), "d": (4, 0, 2)}, 5, 151),
    ],
)
def test_posteriors_match_brute_force_integration(shape, steepness, points):
    model, table, _ = simulated(shape, 30, missing=0.15)
    fitted = []
    for own in model.fitted.classes:
        steep = np.where(np.arange(len(own.loadings)) < len(own.variances), 1, steepness)
        fitted.append(replace(own, loadings=own.loadings * steep[:, None]))
    model = replace(model, fitted=Parameters(fitted, model.fitted.shares))
    table.iloc[::2] = table.iloc[::2] * 0.7 + 0.1  # fractions in the Bernoulli columns
    table.iloc[0] = np.nan
    logs, scores = brute_force(model, table, points), model.score(table)
    joint = np.exp(logs - logsumexp(logs, axis=1, keepdims=True))
    np.testing.assert_allclose(scores.filter(like="joint_"), joint, rtol=1e-4)
    np.testing.assert_allclose(scores[list(shape)], joint @ joint_states(len(shape)), atol=1e-5)
    np.testing.assert_allclose(scores.anyclass, 1 - joint[:, 0], atol=1e-5)


@pytest.mark.parametrize("missing", [0, 0.1])
def test_training_recovers_the_model(missing):
    truth, table, _ = simulated({"a": (3, 2, 1), "b": (7, 0, 2)}, 20_000, missing=missing)
    model = scoring.fit_macie(table, classes_of(truth), factors={"a": 1, "b": 2})
    assert model.converged and np.diff(model.log_likelihoods).min() >= 0
    np.testing.assert_allclose(model.shares, truth.shares, atol=0.01)
    for found, own in zip(model.fitted.classes, truth.fitted.classes, strict=True):
        g = len(own.variances)
        np.testing.assert_allclose(found.means[:, :g], own.means[:, :g], atol=0.06)
        np.testing.assert_allclose(found.means[:, g:], own.means[:, g:], atol=0.15)
        np.testing.assert_allclose(found.variances, own.variances, atol=0.07)
        np.testing.assert_allclose(
            found.loadings @ found.loadings.T, own.loadings @ own.loadings.T, atol=0.15
        )


def test_the_fit_is_a_maximum_of_the_brute_force_likelihood():
    truth, table, _ = simulated({"a": (2, 2, 1), "b": (1, 0, 0)}, 300, missing=0.1)
    model = scoring.fit_macie(table, classes_of(truth), factors=1)

    def height(first):
        moved = replace(model, fitted=Parameters([first, model.fitted.classes[1]], model.fitted.shares))
        return logsumexp(brute_force(moved, table, 81), axis=1).sum()

    own, rng = model.fitted.classes[0], np.random.default_rng(0)
    assert height(own) == pytest.approx(model.log_likelihoods[-1], abs=5e-3)
    for name in ("means", "loadings", "variances"):
        step = rng.normal(0, 0.01, getattr(own, name).shape)
        assert all(
            height(replace(own, **{name: getattr(own, name) + s})) < height(own) for s in (step, -step)
        )


@pytest.mark.parametrize("share", [0.1, 0.9])
def test_classes_follow_their_annotations_and_not_their_size(share, caplog):
    rng = np.random.default_rng(0)
    state = rng.random((2000, 2)) < [share, 0.3]
    table = pd.DataFrame(
        rng.standard_normal((2000, 5)) + 3 * state[:, [0, 0, 0, 0, 1]], columns=list("abcde")
    )
    table[["b", "c"]] *= -100
    model = scoring.fit_macie(table, {"x": list("abcd"), "y": ["e"]}, decreasing=["b", "e"])
    assert model.score(table)[["x", "y"]].mean().tolist() == pytest.approx([share, 0.7], abs=0.03)
    assert ((model.score(table).x > 0.5) == state[:, 0]).mean() > 0.99
    assert "'x', these annotations point against their stated direction: 'c'." in caplog.text


def test_results_do_not_depend_on_threads_units_or_column_order():
    truth, table, _ = simulated({"a": (3, 1, 0), "b": (0, 1, 0), "c": (2, 0, 0)}, 10_000)
    scores = scoring.fit_macie(table, classes_of(truth), threads=1).score(table)
    assert list(scores)[::7] == ["joint_000", "joint_111"] and list(scores)[8:] == [*"abc", "anyclass"]
    pd.testing.assert_frame_equal(
        scoring.fit_macie(table, classes_of(truth), threads=3).score(table), scores, rtol=0, atol=0
    )
    moved = table.assign(a1=table.a1 * 1e6 + 1e9).iloc[:, ::-1].rename(columns=str.upper)
    np.testing.assert_allclose(
        scoring.fit_macie(moved, classes_of(truth)).score(moved).a, scores.a, atol=1e-3
    )


def test_constant_and_repeated_columns_are_left_out(caplog):
    _, table, _ = simulated({"a": (3, 0, 0)}, 500)
    more = table.assign(same=1.5, empty=np.nan, copy=2 - 3 * table.a1)
    scores = scoring.fit_macie(more, {"a": list(more)}).score(table)
    pd.testing.assert_frame_equal(scores, scoring.fit_macie(table, {"a": list(table)}).score(table))
    assert all(text in caplog.text for text in ("'same' is constant", "'empty' is", "'copy' repeats 'a1'"))


@pytest.mark.parametrize("factors", [0, 1])
def test_collinear_and_separating_columns_give_probabilities(factors):
    _, table, states = simulated({"a": (3, 0, 1)}, 500)
    table = table.assign(total=table.a1 + table.a2, flag=states.a, two=5 + 2 * states.a)
    model = scoring.fit_macie(table, {"a": list(table)}, factors=factors)
    assert np.diff(model.log_likelihoods).min(initial=0) >= 0 and model.score(
        table * [1e4, 1, 1, 1, 1, 1]
    ).notna().all(axis=None)


@pytest.mark.parametrize("extra", ["sum", "copy"])
def test_rounded_sums_and_copies_with_other_gaps_are_left_out(extra, caplog):
    _, table, _ = simulated({"a": (4, 0, 1)}, 2000, missing=0.05)
    column = table.a1 + table.a2 if extra == "sum" else table.a1.fillna(0).mask(table.index % 5 == 0)
    more = table.assign(x=column.round(3))
    scores = scoring.fit_macie(more, {"a": list(more)}, factors=1).score(table)
    pd.testing.assert_frame_equal(
        scores, scoring.fit_macie(table, {"a": list(table)}, factors=1).score(table)
    )
    assert "'x' is a linear combination" in caplog.text or "'x' repeats 'a1'" in caplog.text


def test_a_column_of_two_levels_does_not_capture_its_class(caplog):
    rng = np.random.default_rng(0)
    state = rng.random(2000) < 0.3
    table = pd.DataFrame(rng.standard_normal((2000, 4)) + 2 * state[:, None], columns=list("abcd"))
    table["strand"] = rng.choice([-1, 1], 2000)
    scores = scoring.fit_macie(table, {"x": list(table)}, factors=1).score(table)
    assert ((scores.x > 0.5) == state).mean() > 0.95
    scoring.fit_macie(table.assign(strand=2 * state - 1), {"x": list(table)})
    assert "'x' only repeats 'strand'" in caplog.text


def test_an_arrays_columns_are_those_of_training(tmp_path):
    table = simulated({"a": (3, 1, 0)}, 300)[1].iloc[:, ::-1].assign(same=1.5)  # Bernoulli first
    expected = scoring.fit_macie(table, {"a": list(table)}).score(table)
    for training in (table, table.to_numpy()):
        scoring.fit_macie(training, {"a": list(table)}).save(tmp_path / "m.h5")
        pd.testing.assert_frame_equal(scoring.Macie.load(tmp_path / "m.h5").score(table.to_numpy()), expected)
    with pytest.raises(fst.InputError, match="needs names for its columns"):
        scoring.fit_macie(table, {"a": sorted(table)}).score(table.to_numpy())


def test_true_and_false_with_gaps_are_a_bernoulli_column():
    table = simulated({"a": (2, 1, 0)}, 300, missing=0.1)[1]
    flags = table.assign(a3=(table.a3 == 1).mask(table.a3.isna()))
    pd.testing.assert_frame_equal(*(scoring.fit_macie(t, {"a": list(t)}).score(t) for t in (table, flags)))


def test_a_class_of_outliers_warns(caplog):
    scoring.fit_macie(pd.DataFrame({"signal": np.r_[1e5, np.linspace(0, 1, 999)]}), {"a": ["signal"]})
    assert "'a' holds 0.100% of the variants" in caplog.text


def test_an_unfinished_fit_warns(caplog):
    truth, table, _ = simulated({"a": (4, 0, 1), "b": (1, 0, 0)}, 500)
    assert not scoring.fit_macie(table, classes_of(truth), max_iterations=1).converged
    assert "not converged after 1 iterations" in caplog.text


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"a1": np.inf}, {}, "'a1' has an infinite value"),
        ({"a1": "high"}, {}, "'high' in column 'a1', data row 1"),
        ({"a1": 0, "a2": 3}, {}, "no annotation of the class 'a' varies"),
        ({}, {"classes": {"a": ["a1", "a22"]}}, "no column 'a22'; did you mean 'a2'"),
        ({}, {"classes": {"a": ["a1"], "b": ["a1"]}}, "only once: 'a1'"),
        ({}, {"classes": {"anyclass": ["a1"]}}, "cannot name a class"),
        ({}, {"classes": {}}, "from 1 to 12 classes"),
        ({}, {"classes": ["a1"]}, "classes must be a table"),
        ({}, {"bernoulli": ["a1"]}, "must be from 0 to 1"),
        ({}, {"decreasing": ["SIFT"]}, "names 'SIFT', which no class has"),
        ({}, {"factors": {"a": 2}}, "more annotations than its 2 factors"),
        ({}, {"factors": {"b": 1}}, "unknown class 'b'"),
        ({}, {"factors": -1}, "whole number"),
        ({}, {"transforms": {"log": ["a1"]}}, "needs values of 0 or more"),
        ({}, {"transforms": {"sqrt": ["a1"]}}, "unknown transform"),
        ({}, {"spec": "codng"}, "built-in specifications are 'coding', 'noncoding'"),
    ],
)
def test_bad_input_names_the_cause(change, options, message):
    table = simulated({"a": (2, 0, 0)}, 100)[1].assign(**change)
    with pytest.raises(fst.InputError, match=message):
        scoring.fit_macie(table, **{"classes": {"a": ["a1", "a2"]}} | options)
