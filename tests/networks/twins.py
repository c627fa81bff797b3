"""Slow, obvious versions of the networks, written from the equations. They count the additions they make."""

import numpy as np

FORMS = [
    ("phase", False),
    ("phaseless", False),
    ("linear", False),
    ("potts", False),
    ("phase", True),
    ("phaseless", True),
]


def vectors(states, n_states, kind):
    """[..., axis]: +-e_k for phase, Q e_k - 1 for Potts, and e_k otherwise. Unknown neurons are zero."""
    known, states = ~np.ma.getmaskarray(states)[..., None], np.ma.filled(states, 0).astype(np.int64)
    if kind == "phase":
        return np.eye(n_states // 2, dtype=np.int64)[states // 2] * (1 - 2 * (states % 2))[..., None] * known
    units = np.eye(n_states, dtype=np.int64)[states]
    return (n_states * units - 1 if kind == "potts" else units) * known


class Twin:
    """T[j, l, i, k] of (10), (21) and (29), or its sign. A recurrent one has no self-connections."""

    def __init__(self, kind, binarized, patterns, n_states, keys=None, n_output_states=None):
        self.kind, self.n_states, self.recurrent = kind, n_states, keys is None
        x = vectors(patterns, n_states, kind)
        y = x if self.recurrent else vectors(keys, n_output_states, kind)
        self.weights = np.tensordot(x.astype(float), y.astype(float), (0, 0)).astype(np.int64)
        self.loads = y.sum(axis=0)
        if self.recurrent:
            self.weights[np.arange(x.shape[1]), :, np.arange(x.shape[1])] = 0
        if binarized:
            self.weights = np.sign(self.weights)
        self.additions = 0

    def field(self, query, i):
        """The field of output i. The linear term is scaled by Q, to stay whole."""
        x = vectors(query, self.n_states, self.kind)
        if self.recurrent:
            x[i] = 0
        inputs, axes = np.nonzero(x)
        terms = x[inputs, axes, None] * self.weights[inputs, axes, i]
        # A Potts component is not a unit, so each term costs a multiplication as well.
        self.additions += terms.size * (2 if self.kind == "potts" else 1)
        field = terms.sum(axis=0)
        return self.n_states * field - len(inputs) * self.loads[i] if self.kind == "linear" else field

    def scores(self, query, i):
        field = self.field(query, i)
        return np.stack([field, -field], axis=1).ravel() if self.kind == "phase" else field

    def keys(self, query):
        return [self.scores(query, i).argmax() for i in range(len(self.loads))]

    def recall(self, cue, max_sweeps=100, clamp=False):
        state = np.ma.array(cue, mask=np.ma.getmaskarray(cue), copy=True)
        free = np.flatnonzero(state.mask if clamp else np.ones(len(state)))
        for sweep in range(1, max_sweeps + 1):
            moved = False
            for i in free:
                scores = self.scores(state, i)
                if state.mask[i] or scores.max() > scores[state[i]]:
                    state[i], moved = scores.argmax(), True
            if not moved:
                return state.data, sweep, True
        return state.data, max_sweeps, False

    def energy(self, state):
        x = vectors(state, self.n_states, self.kind)
        energy = -0.5 * np.einsum("jl,jlik,ik", x, self.weights, x)
        if self.kind == "linear":
            energy += (len(state) - 1) / self.n_states * (self.loads * x).sum()
        return energy


def hopfield_weights(patterns, rule):
    """Hebb's are n times (2.13), so that they are exact."""
    x = patterns.astype(float)
    weights = {
        "hebb": lambda: x.T @ x,
        "clipped": lambda: np.sign(x.T @ x),
        "projection": lambda: np.linalg.pinv(x) @ x,
    }
    weights = weights[rule]()
    np.fill_diagonal(weights, 0)
    return weights


def hopfield_run(weights, thresholds, cue, order, max_sweeps=100):
    """The states after each sweep. With no `order`, updates are synchronous."""
    history = [cue.astype(float)]
    for _ in range(max_sweeps):
        state = history[-1].copy()
        for i in [slice(None)] if order is None else order:
            state[i] = np.where(weights[i] @ state >= thresholds[i] - 1e-9, 1, -1)
        history.append(state)
        if any(np.array_equal(state, before) for before in history[-3:-1]):
            break
    return np.array(history)
