"""Prints cases for every TFLite operator, with the answers of TFLite's built-in kernels. See cases.py."""

import cases
import tflite_layers
import tflite_layout
import tflite_math
from tflite_net import Net

assert tflite_layers and tflite_layout and tflite_math  # importing them registers their generators
cases.main(Net)
