"""TFLite's layers: in floats, with 8-bit weights only ("hybrid"), and wholly in 8 bits."""

import numpy as np

from cases import between, covers, flag, narrowed, ordinary, pick, rng, scaled, shape, whole
from tflite_net import FLOAT, INT8, INT16, INT32, UINT8, Net, Quantization, also_quantised, quantization

LEFT_OUT = -1
RELU, RELU6, TANH = 1, 3, 4
symmetric = whole(-127, 127)


class Layer:
    """The types of a layer's tensors."""

    def __init__(self, n: Net, channels: int, per_channel: bool = True) -> None:
        self.n, self.channels = n, channels
        self.dtype = pick(FLOAT, INT8, INT8, UINT8) if n.quantised else FLOAT
        self.q, self.result = (None, None) if self.dtype == FLOAT else (quantization(self.dtype), quantization(self.dtype, 0.05, 0.5))
        self.weighting: Quantization | None = None
        if self.dtype == UINT8:
            self.weighting = (0.004, between(100, 150))
        elif n.quantised:
            self.weighting = (rng.uniform(0.002, 0.008, channels if per_channel and flag() else 1), 0)
        n.close(floor=10)

    def input(self, sizes: list[int]) -> int:
        return self.n.input(self.dtype, sizes, self.q, ordinary)

    def weights(self, sizes: list[int], axis: int = 0) -> int:
        if self.dtype == UINT8 or not self.weighting:
            return self.n.weights(self.dtype, sizes, self.weighting)
        return self.n.weights(INT8, sizes, self.weighting, symmetric, axis)

    def bias(self) -> int:
        if self.q and self.weighting:
            return self.n.weights(INT32, [self.channels], (np.float32(self.q[0]) * np.float32(self.weighting[0]), 0), whole(-9000, 9000))
        return self.n.weights(FLOAT, [self.channels])


@covers(also_quantised("FULLY_CONNECTED"))
def dense(n: Net) -> None:
    inputs, layer = pick(3, 16, 70), Layer(n, pick(1, 5, 16, 19))
    operands = [layer.input(shape(1, 2) + [inputs]), layer.weights([layer.channels, inputs]), pick(layer.bias(), LEFT_OUT)]
    options = {"fusedActivationFunction": between(0, 3), "keepNumDims": flag(), "asymmetricQuantizeInputs": flag()}
    n.op(operands, layer.dtype, layer.result, "FullyConnected", **options)


@covers(also_quantised("BATCH_MATMUL"))
def matmul(n: Net) -> None:
    batch, (rows, depth, columns), flip_a, flip_b = shape(0, 2), shape(3, 3), flag(), flag()
    layer = Layer(n, columns, per_channel=False)
    if layer.dtype == FLOAT and layer.weighting:
        batch = batch[:1]  # with more batch axes, TFLite's hybrid kernel mixes up the scales of the rows
    # TFLite misreads a transposed batch that meets a single matrix with a batch axis of 1.
    a = layer.input((batch if flip_a else narrowed(batch)) + ([depth, rows] if flip_a else [rows, depth]))
    sizes = (batch if flip_a else narrowed(batch)) + ([columns, depth] if flip_b else [depth, columns])
    b = layer.weights(sizes) if flag() else n.input(layer.dtype, sizes, layer.q and quantization(layer.dtype, 0.002, 0.01), ordinary)
    if layer.dtype == FLOAT and n.graph.inputs[-1] == b and n.quantised:
        b = layer.weights(sizes)
    n.op([a, b], layer.dtype, layer.result, "BatchMatMul", adjX=flip_a, adjY=flip_b, asymmetricQuantizeInputs=flag())


def sliding() -> dict[str, int]:
    return {"padding": between(0, 1), "strideH": between(1, 2), "strideW": between(1, 2), "fusedActivationFunction": between(0, 3)}


@covers(also_quantised("CONV_2D DEPTHWISE_CONV_2D"))
def convolution(n: Net) -> None:
    inputs, multiple, kernel = pick(1, 3, 8, 18), between(1, 2), [between(1, 3), between(1, 3)]
    groups = pick(1, 1, 2) if n.name == "CONV_2D" else 1
    layer = Layer(n, pick(2, 8, 18) if n.name == "CONV_2D" else inputs * multiple)
    if layer.dtype == FLOAT and layer.weighting and (groups > 1 or n.name != "CONV_2D"):  # these kernels read a scale for each channel
        layer.weighting = (rng.uniform(0.002, 0.008, layer.channels), 0)
    x = layer.input([between(1, 2), between(5, 6), between(5, 6), inputs * groups])
    options = sliding() | {"dilationHFactor": pick(1, 1, 2), "dilationWFactor": pick(1, 1, 2)}
    if n.name == "CONV_2D":
        n.op([x, layer.weights([layer.channels, *kernel, inputs]), layer.bias()], layer.dtype, layer.result, "Conv2D", **options)
    else:
        operands = [x, layer.weights([1, *kernel, layer.channels], axis=3), layer.bias()]
        n.op(operands, layer.dtype, layer.result, "DepthwiseConv2D", depthMultiplier=multiple, **options)


@covers(also_quantised("TRANSPOSE_CONV"))
def transposed_convolution(n: Net) -> None:
    inputs, kernel, layer, options = between(1, 4), [between(2, 3), between(2, 3)], Layer(n, pick(1, 3, 8, 11)), sliding()
    spatial, strides = [between(2, 4), between(2, 4)], [options["strideH"], options["strideW"]]
    result = [(size - 1) * stride + (k if options["padding"] else stride) for size, stride, k in zip(spatial, strides, kernel)]
    operands = [n.constant([1, *result, layer.channels]), layer.weights([layer.channels, *kernel, inputs]), layer.input([1, *spatial, inputs])]
    n.op(operands + pick([], [layer.bias()]), layer.dtype, layer.result, "TransposeConv", **options)
    if options["fusedActivationFunction"]:
        n.model.operatorCodes[0].version = 4  # as the converter has it, so that older libraries refuse the option


@covers(also_quantised("AVERAGE_POOL_2D MAX_POOL_2D"))
def pool(n: Net) -> None:
    dtype, q = n.type()
    x = n.input(dtype, [between(1, 2), between(3, 6), between(3, 6), pick(1, 3, 18)], q, ordinary)
    n.op([x], dtype, q, "Pool2D", filterHeight=between(1, 3), filterWidth=between(1, 3), **sliding())
    n.close(floor=1)


def recurrent_weights(n: Net, *sizes: int) -> int:
    if n.quantised:
        return n.weights(INT8, sizes, (rng.uniform(0.002, 0.008), 0), symmetric)
    return n.weights(FLOAT, sizes, None, scaled(0.5))


def sequence(n: Net, time_major: bool, batch: int, features: int, q: Quantization | None = None) -> int:
    steps = between(1, 3)
    # A hybrid layer rounds its state to 8 bits, so a difference in the last bit can grow to one step.
    n.close(floor=1, tolerance=2e-2 if n.quantised and steps > 1 else 1e-4)
    return n.input(INT8 if q else FLOAT, [steps, batch, features] if time_major else [batch, steps, features], q, ordinary)


@covers(also_quantised("UNIDIRECTIONAL_SEQUENCE_RNN"))
def rnn(n: Net) -> None:
    batch, features, units, time_major = between(1, 2), between(1, 5), between(1, 5), flag()
    operands = [sequence(n, time_major, batch, features), recurrent_weights(n, units, features), recurrent_weights(n, units, units)]
    operands += [n.weights(FLOAT, [units]), n.state(FLOAT, [batch, units])]
    options = {"timeMajor": time_major, "fusedActivationFunction": pick(0, RELU, RELU6, TANH), "asymmetricQuantizeInputs": flag()}
    n.op(operands, FLOAT, None, "SequenceRNN", **options)


@covers(also_quantised("UNIDIRECTIONAL_SEQUENCE_LSTM"))
def lstm(n: Net) -> None:
    batch, features, cells, time_major = between(1, 2), between(1, 5), between(4, 6), flag()
    gates, peepholes, projection, normalized = [flag(), True, True, True], flag(), flag(), flag()
    outputs = between(2, 4) if projection else cells
    operands = [sequence(n, time_major, batch, features)]
    operands += [recurrent_weights(n, cells, width) if gate else LEFT_OUT for width in [features, outputs] for gate in gates]
    operands += [recurrent_weights(n, cells) if gate and peepholes else LEFT_OUT for gate in gates[:3]]
    operands += [n.weights(FLOAT, [cells]) if gate else LEFT_OUT for gate in gates]
    operands += [recurrent_weights(n, outputs, cells), pick(n.weights(FLOAT, [outputs]), LEFT_OUT)] if projection else [LEFT_OUT] * 2
    operands += [n.state(FLOAT, [batch, outputs]), n.state(FLOAT, [batch, cells])]
    operands += [n.weights(FLOAT, [cells]) if gate and normalized else LEFT_OUT for gate in gates]
    options = {"cellClip": pick(0, 0.5), "projClip": pick(0, 0.5), "timeMajor": time_major, "asymmetricQuantizeInputs": flag()}
    n.op(operands, FLOAT, None, "UnidirectionalSequenceLSTM", fusedActivationFunction=pick(TANH, TANH, RELU), **options)
    if n.quantised and projection:
        n.close(floor=1, tolerance=2e-2)


@covers("UNIDIRECTIONAL_SEQUENCE_LSTM-quantised")
def integer_lstm(n: Net) -> None:
    batch, features, cells, time_major = between(1, 2), between(1, 5), pick(3, 4, 17), flag()
    gates, hidden = [flag(), True, True, True], (0.007, pick(0, between(-20, 20)))
    operands = [sequence(n, time_major, batch, features, quantization(INT8, 0.01, 0.03))]
    operands += [recurrent_weights(n, cells, width) if gate else LEFT_OUT for width in [features, cells] for gate in gates]
    operands += [LEFT_OUT] * 3
    operands += [n.weights(INT32, [cells], (1e-4, 0), whole(-5000, 5000)) if gate else LEFT_OUT for gate in gates]
    operands += [LEFT_OUT] * 2 + [n.state(INT8, [batch, cells], hidden), n.state(INT16, [batch, cells], (2.0 ** between(-15, -9), 0))]
    options = {"cellClip": pick(0, 0.5, 10), "timeMajor": time_major, "fusedActivationFunction": TANH}
    n.op(operands + [LEFT_OUT] * 4, INT8, hidden, "UnidirectionalSequenceLSTM", **options)
    n.graph.operators[-1].intermediates = [n.tensor(FLOAT, [0]) for _ in range(4)] + [n.tensor(INT8, [0], hidden)]
