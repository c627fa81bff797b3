"""Boltzmann learning: each weight follows <s s> with the data clamped, less <s s> running free."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitvec.optimize.boltzmann_net import WIDTH, Lanes, Network, all_states, cooling
from bitvec.sampling.chains import sweep_plainly
from bitvec.sampling.couplings import Spins

Phase = tuple[NDArray[np.float32], NDArray[np.float32]]
"""Rows of mean spins, and the probability of each row."""

CLAMPED_SWEEPS = 5
# From this many sweeps a step, the free chains are heated and cooled again, so that they cross between patterns.
MIN_SWEEPS_TO_ANNEAL = 10
MOMENTUM, SQUARES_MOMENTUM = 0.8, 0.99
# Keeps Adam from blowing up the noise on weights whose gradient is nearly zero.
SOFTENING = 0.01


def equally(rows: NDArray[Any]) -> Phase:
    return rows.astype(np.float32, copy=False), np.full(len(rows), 1 / len(rows), np.float32)


class ExactPhases:
    """Both phases by summing over every state."""

    def __init__(self, network: Network, data: Spins) -> None:
        self.network, self.states = network, all_states(network.n).astype(np.float32)
        codes = (data > 0) @ (1 << np.arange(network.n_visible))
        self.frequencies = np.bincount(codes, minlength=2**network.n_visible) / len(data)

    def __call__(self) -> tuple[Phase, Phase]:
        logs = self.network.log_weights(self.states).astype(np.float64).reshape(-1, len(self.frequencies))
        given, free = np.exp(logs - logs.max(0)), np.exp(logs - logs.max())
        clamped = given * (self.frequencies / given.sum(0))
        return (self.states, clamped.ravel().astype(np.float32)), (
            self.states,
            (free / free.sum()).ravel().astype(np.float32),
        )


class SampledPhases:
    """The clamped phase on a batch of the data, and the free phase on chains that persist between steps."""

    def __init__(
        self,
        network: Network,
        data: Spins,
        batch_size: int,
        n_chains: int,
        sweeps: int,
        rng: np.random.Generator,
    ) -> None:
        self.network, self.data, self.batch_size, self.sweeps, self.rng = (
            network,
            data,
            batch_size,
            sweeps,
            rng,
        )
        self.lanes = Lanes(network)
        self.free_block, self.clamped_block = self.lanes.block(), self.lanes.block()
        for block in self.free_block, self.clamped_block:
            block.seed(int(rng.integers(2**63)), 0)
        self.clamped_block.clamp(np.tile(np.arange(network.n) < network.n_visible, (WIDTH, 1)).view(np.uint8))
        self.chains = self.with_hidden(data[rng.integers(len(data), size=n_chains)])
        self.waiting = np.empty(0, np.intp)

    def __call__(self) -> tuple[Phase, Phase]:
        if len(self.waiting) < self.batch_size:
            # A small set is repeated to fill a batch.
            passes = [self.rng.permutation(len(self.data)) for _ in range(math.ceil(self.batch_size / len(self.data)))]
            self.waiting = np.concatenate([self.waiting, *passes])
        batch, self.waiting = self.data[self.waiting[: self.batch_size]], self.waiting[self.batch_size :]
        self.lanes.update()
        self.relax(self.free_block, self.chains, self.sweeps)
        if self.network.restricted:
            return self.with_means(batch), self.with_means(self.chains[:, : self.network.n_visible])
        clamped = self.with_hidden(batch)
        if self.network.n_hidden:
            self.relax(self.clamped_block, clamped, CLAMPED_SWEEPS)
        return equally(clamped), equally(self.chains)

    def relax(self, block: Any, states: Spins, sweeps: int) -> None:
        temperatures = self.lanes.temperature * (cooling(sweeps) if sweeps >= MIN_SWEEPS_TO_ANNEAL else np.ones(sweeps))
        for top in range(0, len(states), WIDTH):
            block.load(states[top : top + WIDTH])
            sweep_plainly(block, temperatures)
            block.store(states[top : top + WIDTH])

    def with_hidden(self, visible: Spins) -> Spins:
        hidden = 2 * self.rng.integers(2, size=(len(visible), self.network.n_hidden), dtype=np.int8) - 1
        return np.hstack([visible, hidden])

    def with_means(self, visible: Spins) -> Phase:
        """Hidden units that are not joined have exact means, which are less noisy than samples."""
        spins = visible.astype(np.float32)
        return equally(np.hstack([spins, np.tanh(self.network.hidden_fields(spins))]))


class Learner:
    """Steps up the likelihood. If `adaptive`, spins are centred on their clamped means and steps follow Adam."""

    def __init__(self, network: Network, adaptive: bool) -> None:
        self.network, self.adaptive, self.steps = network, adaptive, 0
        self.centres = np.zeros(network.n, np.float32)
        self.moments = [np.zeros((2, *values.shape), np.float32) for values in (network.weights, network.biases)]

    def step(self, clamped: Phase, free: Phase, rate: float) -> None:
        network, left, right = self.network, self.network.left, self.network.right
        self.steps += 1
        if self.adaptive:
            self.centres += max(0.05, 1 / self.steps) * (clamped[1] @ clamped[0] - self.centres)
        rows, signed = np.vstack([clamped[0], free[0]]), np.append(clamped[1], -free[1])
        rows -= self.centres
        weights, biases = rows[:, left].T @ (signed[:, None] * rows[:, right]), signed @ rows
        if not network.restricted:
            weights = np.triu(weights, 1)
            weights += weights.T
        for gradient, moments in zip((weights, biases), self.moments, strict=True):
            self.to_step(gradient, moments, rate)
        # The step was taken for centred spins; this turns it into one for the spins themselves.
        biases[left] -= weights @ self.centres[right]
        if network.restricted:
            biases[right] -= self.centres[left] @ weights
        network.weights += weights
        network.biases += biases

    def to_step(self, gradient: NDArray[np.float32], moments: NDArray[np.float32], rate: float) -> None:
        """Turn a gradient into a step, in place."""
        if not self.adaptive:
            gradient *= rate
            return
        sums, squares = moments
        sums *= MOMENTUM
        sums += gradient
        gradient *= gradient
        squares *= SQUARES_MOMENTUM
        squares += gradient
        np.sqrt(squares, out=gradient)
        gradient += SOFTENING
        np.divide(sums, gradient, out=gradient)
        n_sums, n_squares = ((1 - kept**self.steps) / (1 - kept) for kept in (MOMENTUM, SQUARES_MOMENTUM))
        gradient *= rate * math.sqrt(n_squares) / n_sums
