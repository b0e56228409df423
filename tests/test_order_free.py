from itertools import combinations, permutations

import numpy as np
import pytest
from builders import PARAMS, dataset, plain_cmr

import reinstate
from reinstate import CMR, ModelError, score


def enumerated(studied, recalled, events=slice(None)):
    return sum(np.prod(plain_cmr(PARAMS, studied, o)[events]) for o in permutations(recalled))


def chances(data, **options):
    return np.exp(-score(CMR(), data, PARAMS, per="list", **options)["nll"])


def test_small_sets_equal_full_enumeration_and_sum_to_one():
    sets = [chosen[::-1] for k in range(6) for chosen in combinations("abcde", k)]
    data = dataset(*(("abcde", chosen) for chosen in sets))
    ours = chances(data, unordered=True)
    np.testing.assert_allclose(ours, [enumerated("abcde", chosen) for chosen in sets])
    assert ours.sum() == pytest.approx(1)
    np.testing.assert_allclose(
        chances(data, unordered=True, mask="termination"),
        [enumerated("abcde", chosen, slice(-1)) for chosen in sets],
    )


def test_large_sets_are_estimated_without_bias():
    estimates = chances(dataset(*[("abcdefghij", "jabfhi")] * 400), unordered=50)
    ratios = estimates / enumerated("abcdefghij", "jabfhi")
    assert 0 < ratios.sem() < 0.01
    assert ratios.mean() == pytest.approx(1, abs=3 * ratios.sem())


def test_the_recorded_order_has_no_effect():
    one, other = (chances(dataset(("abcdefgh", r)), unordered=True) for r in ("habcdeg", "gedcbah"))
    assert one[0] == other[0]


def test_a_fit_maximises_the_order_free_likelihood(few):
    data, model = few.select(subject=65), CMR(**dict(list(PARAMS.items())[3:]))
    fit = reinstate.fit(model, data, unordered=16)
    assert fit.score(data)["nll"][0] == pytest.approx(fit.table["nll"][0])
    ordered = reinstate.fit(model, data).score(data, unordered=16)
    assert fit.table["nll"][0] < ordered["nll"][0] - 0.1


@pytest.mark.parametrize("options", [{"mask": "first-recall"}, {"per": "event"}])
def test_what_needs_an_order_is_refused(options):
    with pytest.raises(ModelError, match="order-free"):
        score(CMR(), dataset(("ab", "a")), PARAMS, unordered=True, **options)
