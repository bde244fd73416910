"""Data to learn on."""

from .cifar import CIFAR10_CLASSES, cifar10
from .idx import fashion_mnist, mnist
from .tables import sonar

__all__ = ["CIFAR10_CLASSES", "cifar10", "fashion_mnist", "mnist", "sonar"]
