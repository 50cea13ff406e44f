"""Prints cases for every ONNX operator, with ONNX Runtime's answers. See cases.py."""

import cases
import onnx_layers
import onnx_layout
import onnx_math
import onnx_ml
from onnx_node import Node

assert onnx_layers and onnx_layout and onnx_math  # importing them registers their generators
cases.main(Node, onnx_ml.trained())
