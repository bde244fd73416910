"""ONNX operations, noted down as plain data."""

from typing import Any, NamedTuple

import numpy as np

from nanonet.backend import Array, Shape, to_host


class Node(NamedTuple):
    operator: str
    inputs: list[str]
    output: str
    attributes: dict[str, Any]


class Graph:
    """A value is known by its name. `graph("Add", a, 1)` adds a node, and names its result."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        self.dtype = dtype
        self.nodes: list[Node] = []
        self.constants: dict[str, Array] = {}
        self.scope = ""  # the path of the layer in hand, which begins the names

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._keep(each, self.dtype) for each in inputs]
        output = f"{self.scope}/{operator}_{len(self.nodes)}"
        self.nodes.append(Node(operator, names, output, attributes))
        return output

    def integers(self, values: Any) -> str:
        return self._keep(values, np.int64)

    def reshape(self, a: str, shape: Shape) -> str:
        """Give each sample this shape."""
        return self("Reshape", a, self.integers([0, *shape]))  # 0 keeps the batch's size

    def _keep(self, values: Any, dtype: Any) -> str:
        name = f"{self.scope}/constant_{len(self.constants)}"
        self.constants[name] = np.asarray(to_host(values), dtype)
        return name
