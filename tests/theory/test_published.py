"""The published formulas, at the values that the dissertation prints or that they give by hand."""

import math

import pytest

from bitvec import theory
from bitvec.theory import Design


def gain(load, n_axes=400, **conditions):
    sizes = round(load * n_axes**2), 100, n_axes
    return (theory.binarized_phase_snr(*sizes, **conditions) / theory.phase_snr(*sizes, **conditions)) ** 2


def test_the_chances_of_a_phase_weight_equal_their_series():
    others, u = 39, 1 / 9
    series = [
        sum(
            math.comb(others, k)
            * math.comb(others - k, k + t)
            * (u / 2) ** (2 * k + t)
            * (1 - u) ** (others - 2 * k - t)
            for k in range(20)
        )
        for t in (0, 1)
    ]
    assert theory.phase_weight_chances(40, 3) == pytest.approx(series)


def test_table_1_and_figure_2():
    assert [gain(load) for load in (0.01, 1, 10, 10**4)] == pytest.approx([1.990, 1.342, 0.760, 0.639], abs=0.002)
    assert gain(2.52) > 1 > gain(2.53)
    assert gain(1.23, with_rival=True) > 1 > gain(1.25, with_rival=True)
    assert gain(0.001, distortion=0.3) == pytest.approx(2 / 1.3, abs=0.01)
    assert theory.binarized_phase_capacity(10, 16) == 2 * theory.phase_capacity(10, 16)
    assert theory.binarized_phase_capacity(100, 16) == pytest.approx(1735 * 2 / math.pi, abs=1)


def test_phase_errors_and_critical_sizes():
    errors = [theory.phase_error(snr(200, 20, 16), 20, 16) for snr in (theory.phase_snr, theory.binarized_phase_snr)]
    assert errors == pytest.approx([7e-5, 2e-7], rel=0.05)
    assert [theory.phase_critical_size(q) for q in (1, 400)] == pytest.approx([12.7, 49.5], abs=0.1)


def test_phaseless_formulas():
    assert theory.binarized_phaseless_error(100, 100, 8) == pytest.approx(0.0522, abs=5e-5)
    assert theory.binarized_phaseless_error(500, 100, 16) == pytest.approx(0.197, abs=5e-4)
    assert theory.binarized_phaseless_error(1, 100, 16) == 0
    formulas = theory.phaseless_capacity, theory.binarized_phaseless_capacity, theory.potts_capacity
    assert [round(formula(100, 16, 0.01)) for formula in formulas] == [74, 421, 501]


def test_table_2_capacities():
    def capacity(kind, binarized, n_inputs=100, **conditions):
        return theory.perceptron_capacity(Design(n_inputs, 32, 3, 32, kind, binarized), **conditions)

    basic = capacity("potts", False)
    assert round(capacity("phase", False)) == 1396 and round(capacity("linear", False, distortion=0.3)) == 1368
    assert capacity("phaseless", False) == basic / (1 + 100 / 32) and capacity("phase", True) == basic / math.pi
    assert capacity("phaseless", True, 20) == 2 * capacity("phase", True, 20) == pytest.approx(2 * basic / 5)
    assert round(theory.perceptron_capacity(Design(400, 16, 3, 16), distortion=0.3), -1) == 650


def test_committee_formulas():
    designs = [Design(100, 16, 2, 16, "potts", n_members=k) for k in (1, 4, 16)]
    assert [round(theory.committee_capacity(design, distortion=0.6)) for design in designs] == [127, 433, 1511]
    # (34) is the root of (32) without its slowly varying prefactor.
    prefactor = theory.committee_snr(designs[1], 433, distortion=0.6) * math.sqrt(2 * math.pi)
    assert theory.committee_error(designs[1], 433, distortion=0.6) * prefactor == pytest.approx(0.01, rel=0.02)


def test_mapping_formulas():
    assert [theory.mapped_capacity(1000, r, 0.3) for r in (1, 4, 8)] == pytest.approx([92, 125, 671], abs=1)
    assert [theory.proximity_capacity(1000, r, 0.3) for r in (1, 4, 8)] == pytest.approx([109, 245, 2584], abs=1)
    assert int(theory.longest_fragment(1000, 0.3)) == 27
    assert theory.mapped_error_floor(1000, 9, 0.3) == pytest.approx(0.010, abs=0.0005)
    assert theory.bit_flip_proximity(2, 0.25)[1].tolist() == [3 / 16, 9 / 16, 1 / 16, 3 / 16]


def test_hopfield_estimates():
    assert theory.hopfield_bit_error(150, 1000) == pytest.approx(0.0048, abs=0.0001)
    assert round(theory.hopfield_capacity(1000)) == 72
