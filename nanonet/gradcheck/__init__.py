"""Checking backward passes against central differences, and saying what is wrong with them."""

from .check import check_gradients
from .report import Fault, Finding, GradientReport

__all__ = ["Fault", "Finding", "GradientReport", "check_gradients"]
