"""Markov chains on Ising energies: what the annealer and the Boltzmann machine both run on."""
