"""A model as an ONNX file, for programs in other languages. See docs/export.md."""

from .export import export_onnx

__all__ = ["export_onnx"]
