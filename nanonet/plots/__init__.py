"""Pictures. Each function returns a Matplotlib figure, and saves it if given a `path`."""

from .augmentation import contact_sheet, spectrum
from .boundaries import decision_boundary
from .curves import learning_curves
from .filters import feature_maps, kernels
from .functions import activation_curves, cross_entropy_curves
from .gradients import GradientLog, gradient_sizes, unit_slopes

__all__ = [
    "GradientLog",
    "activation_curves",
    "contact_sheet",
    "cross_entropy_curves",
    "decision_boundary",
    "feature_maps",
    "gradient_sizes",
    "kernels",
    "learning_curves",
    "spectrum",
    "unit_slopes",
]
