"""A policy whose signature alone names its outputs, with the decision second, and whose input has open axes.

usage: tflite_signature.py FOLDER
"""

import sys
import tempfile
from pathlib import Path

import tensorflow as tf
from tensorflow.lite.tools import flatbuffer_utils


@tf.function(input_signature=[tf.TensorSpec([None, 1, None], name="x")])
def action(x: tf.Tensor) -> dict[str, tf.Tensor]:
    total = tf.reduce_sum(x)
    return {"confidence": total + 1, "inlining_decision": tf.cast(total > 0, tf.int64)}


with tempfile.TemporaryDirectory() as saved:
    tf.saved_model.save(tf.Module(), saved, {"action": action})
    model = flatbuffer_utils.convert_bytearray_to_object(tf.lite.TFLiteConverter.from_saved_model(saved).convert())
main = model.subgraphs[0]
main.outputs = sorted(main.outputs, key=lambda i: main.tensors[i].name)  # the converter's own order varies
Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
flatbuffer_utils.write_model(model, sys.argv[1] + "/model.tflite")
