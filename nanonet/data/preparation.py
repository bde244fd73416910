"""What a model does to raw data before its first layer."""

from typing import Any

from nanonet.backend import Shape
from nanonet.settings import Configurable


class Preparation(Configurable):
    """Turns a table or a folder into numbers, in the same way every time. Saved with the model."""

    def inputs(self, x: Any) -> Any:
        """`x` as numbers. An array is taken to be that already."""
        raise NotImplementedError

    def fits(self, shape: Shape, columns: list[str] | None) -> bool:
        """Whether it gives samples of this shape, with these names."""
        raise NotImplementedError

    def labelled(self, source: Any) -> tuple[Any, Any]:
        """`(x, y)` from a source that holds both."""
        raise NotImplementedError
