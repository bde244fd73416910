"""Tables and folders of images, as people keep them."""

from .encoding import is_table, measure

__all__ = ["is_table", "measure"]
