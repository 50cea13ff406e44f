"""ONNX's layers: products, convolutions, normalisation, recurrence, attention and quantisation."""

import numpy as np

from cases import axis_of, between, covers, flag, narrowed, no_nan, ordinary, pick, rng, scaled, shape, where, whole
from onnx_node import BOOL, FLOAT, INT32, INT64, Node, code

INT8, UINT8 = np.dtype("int8"), np.dtype("uint8")
positive = where(lambda x: x > 0.01, ordinary)


@covers("Gemm")
def gemm(n: Node) -> None:
    dtype, (rows, depth, columns), (flip_a, flip_b) = n.type(), shape(3, 3), (flag(), flag())
    n.input(dtype, [depth, rows] if flip_a else [rows, depth], ordinary)
    n.operand(dtype, [columns, depth] if flip_b else [depth, columns], ordinary)
    if n.opset < 11 or flag():
        n.operand(dtype, narrowed([rows, columns]), ordinary)
    n.set(transA=flip_a, transB=flip_b)
    n.maybe(alpha=pick(0.5, -3.0), beta=pick(0.0, 0.25))
    n.close(floor=10)


@covers("MatMul MatMulInteger")
def matmul(n: Node) -> None:
    batch, (rows, depth, columns) = shape(0, 2), shape(3, 3)
    if n.name == "MatMul":
        dtype = n.type()
        n.input(dtype, pick([depth], narrowed(batch) + [rows, depth]), ordinary)
        n.operand(dtype, pick([depth], [depth, columns], narrowed(batch) + [depth, columns]), ordinary)
        n.close(floor=10)
        return
    # Without VNNI, ONNX Runtime saturates the products of unsigned bytes with large signed ones.
    a, b, depth = n.type(0), n.type(1), pick(depth, 700)
    n.input(a, batch + [rows, depth], ordinary)
    per_matrix = flag()
    n.operand(b, (batch if per_matrix else []) + [depth, columns], whole(-60, 60) if b == INT8 else ordinary)
    n.optional(a, [], ordinary)
    n.optional(b, batch + [1, columns] if per_matrix else pick([], [columns]), ordinary)


@covers("Einsum")
def einsum(n: Node) -> None:
    equation = pick("ij,jk", "bij,bjk->bik", "ii->i", "ij->", "...i,...i->...", "ab,bc,c->ca", "i,j->ij", "...ij->...ji", "bhid,bhjd->bhij")
    dtype, sizes = n.type(), {label: between(1, 4) for label in "abcdhijk."}
    for term in equation.split("->")[0].replace("...", ".").split(","):
        n.input(dtype, [sizes[label] for label in term], ordinary)
    n.set(equation=equation)
    n.close(floor=10)


def windows(n: Node, spatial: list[int]) -> list[int]:
    """Draws a sliding window's attributes, and returns its size."""
    kernel = [between(1, 3) for _ in spatial]
    n.maybe(strides=[between(1, size) for size in kernel])
    if flag():
        n.set(auto_pad=pick("VALID", "SAME_UPPER", "SAME_LOWER"))
    else:
        n.maybe(pads=[between(0, size - 1) for size in 2 * kernel], dilations=[between(1, 2) for _ in spatial], ceil_mode=flag())
    return kernel


@covers("Conv ConvInteger ConvTranspose")
def convolution(n: Node) -> None:
    dtype = UINT8 if n.name == "ConvInteger" else FLOAT
    spatial, groups, inputs, outputs = [between(5, 7) for _ in range(between(1, 3))], between(1, 2), between(1, 3), between(1, 3)
    kernel = windows(n, spatial)
    n.input(dtype, [between(1, 2), groups * inputs] + spatial, ordinary)
    n.operand(dtype, ([groups * inputs, outputs] if n.name == "ConvTranspose" else [groups * outputs, inputs]) + kernel, ordinary)
    n.set(group=groups)
    n.maybe(kernel_shape=kernel)
    if n.name == "ConvInteger":
        n.optional(dtype, [], ordinary)
        n.optional(dtype, [], ordinary)
    else:
        n.optional(dtype, [groups * outputs], ordinary)
    strides = n.attributes.get("strides", [1] * len(spatial))
    if "auto_pad" not in n.attributes:
        n.maybe(output_padding=[between(0, stride - 1) for stride in strides])
    if "pads" not in n.attributes and flag():
        n.set(output_shape=[(size - 1) * stride + between(1, k) for size, stride, k in zip(spatial, strides, kernel)])
    n.close(floor=10)


@covers("AveragePool MaxPool GlobalAveragePool GlobalMaxPool")
def pool(n: Node) -> None:
    spatial = [between(5, 7) for _ in range(between(1, 3))]
    n.input(n.type(), [between(1, 2), between(1, 3)] + spatial, ordinary)
    n.set(kernel_shape=windows(n, spatial))
    # From opset 19 on, ONNX Runtime counts the padding of the wrong axis.
    n.maybe(count_include_pad=flag() and (n.opset < 19 or len(spatial) == 1), storage_order=0)
    n.close(floor=1)


@covers("BatchNormalization InstanceNormalization GroupNormalization")
def normalize_channels(n: Node) -> None:
    dtype, groups = n.type(), between(1, 3)
    channels = groups * between(1, 2)
    n.input(dtype, [between(1, 2), channels, between(4, 9)] + shape(0, 1), ordinary)
    for draw in [ordinary, ordinary] + ([ordinary, positive] if n.name == "BatchNormalization" else []):
        n.operand(dtype, [channels], draw)
    n.set(num_groups=groups, stash_type=code(dtype))
    n.maybe(epsilon=0.125, momentum=0.5, spatial=1, training_mode=0)
    n.close(floor=10)


@covers("LayerNormalization RMSNormalization")
def normalize_layer(n: Node) -> None:
    dtype, sizes = n.type(), shape(0, 2) + [between(4, 20)]
    axis = axis_of(sizes)
    n.input(dtype, sizes, pick(ordinary, scaled(1e-3), scaled(1e4)))
    n.operand(dtype, sizes[axis:], ordinary)
    if n.name == "LayerNormalization":
        n.optional(dtype, sizes[axis:], ordinary)
        n.outputs = pick(1, 3) if dtype == FLOAT else 1
    n.set(axis=axis, stash_type=code(dtype))
    n.maybe(epsilon=0.125)
    n.close(floor=10, tolerance=1e-4 if n.outputs == 3 else 1e-5)


@covers("LpNormalization")
def normalize_length(n: Node) -> None:
    sizes = shape(1)
    n.input(n.type(), sizes, pick(ordinary, whole(-1, 1)))
    n.maybe(axis=axis_of(sizes), p=between(1, 2))
    n.close()


@covers("RNN GRU LSTM")
def recurrent(n: Node) -> None:
    gates, functions = {"RNN": (1, 1), "GRU": (3, 2), "LSTM": (4, 3)}[n.name]
    steps, batch, inputs, hidden = (between(1, 4) for _ in range(4))
    direction = pick("forward", "reverse", "bidirectional")
    ways, weights = 1 + (direction == "bidirectional"), scaled(0.5)
    n.input(FLOAT, [steps, batch, inputs], ordinary)
    n.operand(FLOAT, [ways, gates * hidden, inputs], weights)
    n.operand(FLOAT, [ways, gates * hidden, hidden], weights)
    n.optional(FLOAT, [ways, 2 * gates * hidden], weights)
    n.optional(INT32, [batch], whole(1, steps))
    n.optional(FLOAT, [ways, batch, hidden], weights)
    n.outputs = 2
    if n.name == "LSTM":
        n.optional(FLOAT, [ways, batch, hidden], weights)
        n.optional(FLOAT, [ways, 3 * hidden], weights)
        n.outputs = 3
    n.set(direction=direction, hidden_size=hidden)
    n.maybe(clip=0.75, linear_before_reset=flag(), input_forget=flag())
    if flag():
        name, count = pick("Relu", "Sigmoid", "Tanh", "Softsign", "HardSigmoid", "LeakyRelu", "Elu"), ways * functions
        n.set(activations=[name] * count, activation_alpha=[0.25] * count, activation_beta=[0.375] * count)
    n.close(floor=10)


@covers("Attention")
def attention(n: Node) -> None:
    """ONNX Runtime 1.24 predates the rules for windows and for rows that are wholly masked."""
    batch, groups, queries, size, past = between(1, 2), between(1, 2), between(1, 4), between(1, 4), pick(0, 2)
    heads, keys, flat = groups * between(1, 2), queries + between(0, 2), flag()
    for count, steps in [(heads, queries), (groups, keys), (groups, keys)]:
        n.input(FLOAT, [batch, steps, count * size] if flat else [batch, count, steps, size], ordinary)
    mask = pick([], [batch, 1], [batch, heads]) + [queries, past + keys]
    kind = pick("none", "bool", "float", "causal" if queries > 1 else "none")  # it lets a single query see every key
    if kind == "bool":
        n.operand(BOOL, mask, lambda t, s: ordinary(t, s) | (np.arange(s[-1]) == 0))
    elif kind == "float":
        n.operand(FLOAT, mask, ordinary)
    else:
        n.constant(None)
    if past:
        n.input(FLOAT, [batch, groups, past, size], ordinary)
        n.input(FLOAT, [batch, groups, past, size], ordinary)
        n.outputs = pick(3, 4)
    if flat:
        n.set(q_num_heads=heads, kv_num_heads=groups)
    n.set(is_causal=kind == "causal", qk_matmul_output_mode=pick(0, 3), softcap=1.5 if kind == "none" and flag() else None)
    n.maybe(scale=0.3)
    n.close(floor=3)


@covers("RotaryEmbedding")
def rotary(n: Node) -> None:
    batch, heads, steps, half, flat = between(1, 2), between(1, 3), between(1, 4), between(1, 3), flag()
    size, positions = 2 * half + pick(0, 2), flag()
    n.input(FLOAT, [batch, steps, heads * size] if flat else [batch, heads, steps, size], ordinary)
    for _ in range(2):
        n.operand(FLOAT, [7, half] if positions else [batch, steps, half], ordinary)
    if positions:
        n.operand(INT64, [batch, steps], whole(0, 6))
    n.set(num_heads=heads, rotary_embedding_dim=2 * half if size > 2 * half else None, interleaved=flag())
    n.close(floor=3)


@covers("QuantizeLinear DequantizeLinear")
def quantize(n: Node) -> None:
    sizes = shape(1)
    axis = axis_of(sizes)
    parameters = [sizes[axis]] if n.has("axis") and flag() else []
    if n.name == "QuantizeLinear":
        stored = n.type(2, among=[INT8, UINT8, np.dtype("int16"), np.dtype("uint16")])
        n.input(FLOAT, sizes, no_nan)
    else:
        stored = n.type()
        n.input(stored, sizes)
    n.operand(FLOAT, parameters, lambda t, s: np.asarray(rng.choice([1, 0.5, 0.037], s), t))
    if stored != INT32 and flag():
        n.operand(stored, parameters)
    elif n.name == "QuantizeLinear":
        n.set(output_dtype=code(stored))
    n.set(axis=axis)


@covers("DynamicQuantizeLinear")
def quantize_dynamically(n: Node) -> None:
    n.input(FLOAT, shape(1), pick(ordinary, positive, whole(-1, 0), scaled(1e20)))
    n.outputs = 3
