"""Pictures. Each function returns a Matplotlib figure, and saves it if given a `path`."""

from .curves import learning_curves

__all__ = ["learning_curves"]
