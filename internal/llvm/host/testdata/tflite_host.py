"""The peer in the benchmarks: a host that answers clang with TFLite, from Python.

usage: tflite_host.py MODEL_DIR COMMAND...    (BASE in the command stands for the channel)
"""

import json
import os
import subprocess
import sys
import tempfile
from typing import BinaryIO

import numpy as np
import tensorflow as tf

TYPES = {"float": np.float32, "int64_t": np.int64}


def serve(model: str, log: BinaryIO, replies: BinaryIO) -> None:
    interpreter = tf.lite.Interpreter(
        model + "/model.tflite", num_threads=1,
        experimental_op_resolver_type=tf.lite.experimental.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES)
    interpreter.allocate_tensors()
    with open(model + "/output_spec.json") as f:
        decision = "{name}:{port}".format(**json.load(f)[0]["tensor_spec"])
    output = next(d["index"] for d in interpreter.get_output_details() if d["name"] == decision)
    inputs = {d["name"]: d for d in interpreter.get_input_details()}
    for d in inputs.values():
        interpreter.set_tensor(d["index"], np.zeros(d["shape"], d["dtype"]))

    # Views of one buffer, so that a decision makes no array of its own.
    specs = json.loads(log.readline())["features"]
    sizes = [int(np.prod(s["shape"])) * np.dtype(TYPES[s["type"]]).itemsize for s in specs]
    row = np.zeros(sum(sizes) + 1, np.uint8)
    feeds = []
    for spec, end, size in zip(specs, np.cumsum(sizes), sizes):
        if d := inputs.get(f"action_{spec['name']}:0"):
            feeds.append((d["index"], row[end - size:end].view(d["dtype"]).reshape(d["shape"])))

    while line := log.readline():
        if line.startswith(b'{"observation"'):
            log.readinto(row)
            for index, view in feeds:
                interpreter.set_tensor(index, view)
            interpreter.invoke()
            replies.write(interpreter.get_tensor(output).tobytes())


def main(model: str, *command: str) -> int:
    with tempfile.TemporaryDirectory() as folder:
        base = folder + "/channel"
        os.mkfifo(base + ".in")
        os.mkfifo(base + ".out")
        compiler = subprocess.Popen([word.replace("=BASE", "=" + base) for word in command])
        with open(base + ".in", "wb", buffering=0) as replies, open(base + ".out", "rb") as log:
            serve(model, log, replies)
        return compiler.wait()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
