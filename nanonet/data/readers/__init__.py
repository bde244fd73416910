"""Tables and folders of images, as people keep them."""

from .images import read_images
from .prepared import is_table, measure
from .tables import read_table

__all__ = ["is_table", "measure", "read_images", "read_table"]
