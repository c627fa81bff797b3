import numpy as np
import pytest

from bitvec.networks import damage
from bitvec.theory import bit_flip_proximity

X = np.random.default_rng(0).integers(8, size=(400, 100))


def test_fixed_shares_are_exact():
    damaged = damage(X, 8, 0.3, phase=True, sign_flips=0.1, erased=0.2, fixed=True, seed=0)
    assert ((damaged.data // 2 != X // 2).sum(axis=1) == 30).all()
    assert ((damaged.data == X ^ 1).sum(axis=1) == 7).all()
    assert (damaged.mask.sum(axis=1) == 20).all()


def test_an_input_moves_to_any_other_state_alike():
    steps = (damage(X, 8, 0.35, seed=0) - X) % 8
    assert np.bincount(steps.ravel()) / X.size == pytest.approx([0.65, *[0.05] * 7], abs=0.008)


def test_the_proximity_of_bit_flips_damages_as_bit_flips_do():
    W = bit_flip_proximity(3, 0.2)
    changes = damage(X, 8, 1 - 0.8**3, proximity=W, seed=0) ^ X
    assert np.bincount(changes.ravel()) / X.size == pytest.approx(W[0], abs=0.008)
