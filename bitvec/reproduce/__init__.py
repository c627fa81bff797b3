"""Runs the dissertation's experiments, and writes each as a plot and a CSV file, with one page of all claims."""

from bitvec.reproduce.result import Claim, Result, Settings
from bitvec.reproduce.runner import EXPERIMENTS, reproduce, run_experiment

__all__ = ["EXPERIMENTS", "Claim", "Result", "Settings", "reproduce", "run_experiment"]
