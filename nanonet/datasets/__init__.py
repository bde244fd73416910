"""Data to learn on."""

from .tables import sonar

__all__ = ["sonar"]
