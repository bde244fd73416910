"""Checking backward passes against central differences."""

from .check import check_gradients
from .report import Finding, GradientReport

__all__ = ["Finding", "GradientReport", "check_gradients"]
