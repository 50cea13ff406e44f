"""ONNX's operators that move elements, and its control flow."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from cases import awkward, axes_of, axis_of, between, covers, flag, narrowed, no_nan, ordinary, pick, rng, shape, whole
from onnx_node import BOOL, DOUBLE, FLOAT, INT32, INT64, TYPES, Node, code, declare

make_node = helper.make_node


def replaced(sizes: list[int], axis: int, size: int) -> list[int]:
    sizes = list(sizes)
    sizes[axis] = size
    return sizes


@covers("Shape Size Flatten Transpose Dropout")
def by_attributes(n: Node) -> None:
    sizes = shape(1)
    n.input(n.type(), sizes)
    n.maybe(start=between(-5, 5), end=between(-5, 5), axis=between(0, len(sizes)), perm=rng.permutation(len(sizes)).tolist(), ratio=0.3)
    if n.name == "Dropout" and n.opset >= 12:
        n.constant(pick(None, 0.3), FLOAT)
        n.constant(pick(None, False), BOOL)
        n.outputs = 2


@covers("Concat")
def concat(n: Node) -> None:
    dtype, sizes = n.type(), shape(1)
    axis = axis_of(sizes)
    for _ in range(between(1, 4)):
        n.operand(dtype, replaced(sizes, axis, between(0, 3)))
    n.input(dtype, sizes)
    n.set(axis=axis)


@covers("Constant")
def constant(n: Node) -> None:
    value = awkward(pick(*TYPES.values()), shape())
    typed = helper.make_tensor("", code(value.dtype), value.shape, value.ravel())
    forms = [("value", numpy_helper.from_array(value)), ("value", typed), ("value_int", 2**60 + 1), ("value_ints", [0, -(2**60)])]
    forms += [("value_float", 0.1), ("value_floats", [0.0, -1e30])]
    n.set(**dict([pick(*[form for form in forms if n.has(form[0])])]))


@covers("ConstantOfShape")
def constant_of_shape(n: Node) -> None:
    n.constant(shape(1))
    n.maybe(value=numpy_helper.from_array(awkward(pick(*TYPES.values()), [1])))


@covers("Expand")
def expand(n: Node) -> None:
    sizes = shape()
    n.input(n.type(), narrowed(sizes))
    n.constant(narrowed(sizes))


@covers("EyeLike")
def eye(n: Node) -> None:
    n.input(n.type(), shape(2, 2))
    n.maybe(k=between(-3, 3), dtype=code(pick(FLOAT, DOUBLE, INT64)))


@covers("Trilu")
def triangle(n: Node) -> None:
    n.input(n.type(), shape(2))
    n.optional(INT64, [], ordinary)
    n.maybe(upper=flag())


@covers("Pad")
def pad(n: Node) -> None:
    dtype, sizes = n.type(), [size + 2 for size in shape(1, 3)]
    mode = pick("constant", "edge", "reflect", "wrap" if n.opset >= 19 else "constant")
    axes = axes_of(sizes) if n.opset >= 18 and flag() else None
    n.input(dtype, sizes)
    n.setting("pads", [between(-1 if mode == "constant" else 0, 2) for _ in 2 * (axes or sizes)])
    n.set(mode=mode, value=1.5)
    if n.opset >= 11:
        n.optional(dtype, [])
        n.constant(axes)


@covers("Range")
def sequence_of_numbers(n: Node) -> None:
    dtype = n.type()
    start, step = between(-9, 9) + (2**60 if dtype == INT64 and flag() else 0), pick(1, 3, -2, 0.25 if dtype.kind == "f" else 2)
    for value in [start, start + step * between(1, 300) + pick(0, 1), step]:
        n.constant(value, dtype)


@covers("Reshape")
def reshape(n: Node) -> None:
    sizes = shape(1)
    n.input(n.type(), sizes)
    n.constant(pick([-1], [0, -1], [1, -1, sizes[-1]], sizes[::-1]))
    n.maybe(allowzero=0)


@covers("Resize")
def resize(n: Node) -> None:
    mode, sizes = pick("nearest", "linear"), [1, 2, between(1, 10), between(2, 10)]
    n.input(FLOAT if mode == "linear" else n.type(), sizes, ordinary)
    scales = [1, 1, pick(1, 1.5, 2, 2.3), pick(0.5, 0.6, 0.7, 1.5, 3)]
    first = 2 if n.has("axes") and flag() else 0
    if n.opset >= 11:
        n.constant([], FLOAT)
    if n.opset >= 11 and flag():
        n.constant([], FLOAT)
        n.constant([1, 2, between(1, 12), between(1, 12)][first:])
    else:
        n.constant(scales[first:], FLOAT)
    modes = ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric", "half_pixel_symmetric"][: 4 + (n.opset >= 19)]
    n.set(mode=mode, axes=[2, 3] if first else None)
    n.maybe(coordinate_transformation_mode=pick(*modes), nearest_mode=pick("round_prefer_floor", "round_prefer_ceil", "floor", "ceil"))
    n.close(floor=3)


@covers("ReverseSequence")
def reverse_sequence(n: Node) -> None:
    sizes, time = shape(2), between(0, 1)
    n.input(n.type(), sizes)
    n.operand(INT64, [sizes[1 - time]], whole(1, sizes[time]))
    n.set(time_axis=time, batch_axis=1 - time)


@covers("Slice")
def slice_(n: Node) -> None:
    sizes = shape(1)
    axes = axes_of(sizes)
    n.input(n.type(), sizes)
    n.setting("starts", [pick(0, 0, -1, between(-6, 6)) for _ in axes])
    n.setting("ends", [pick(2**40, -(2**63), between(-6, 6)) for _ in axes])
    n.setting("axes", pick(axes, axes, None))
    if n.opset >= 10:
        n.constant(pick(None, [pick(1, 2, -1, -3) for _ in axes]))


@covers("Split")
def split(n: Node) -> None:
    sizes, n.outputs = shape(1), between(1, 3)
    axis, parts = axis_of(sizes), [between(1, 3) for _ in range(n.outputs)]
    if flag():
        n.input(n.type(), replaced(sizes, axis, sum(parts)))
        n.setting("split", parts)
    else:
        n.input(n.type(), replaced(sizes, axis, 3 * n.outputs - (n.has("num_outputs") and flag())))
        n.set(num_outputs=n.outputs)
    n.set(axis=axis)


@covers("Squeeze Unsqueeze")
def squeeze(n: Node) -> None:
    sizes = shape(1)
    axes = axes_of(sizes)
    for axis in axes:
        sizes[axis] = 1
    if n.name == "Unsqueeze":
        sizes = np.delete(sizes, axes).tolist()
    n.input(n.type(), sizes)
    n.setting("axes", axes if n.name == "Unsqueeze" else pick(axes, None))


@covers("Tile")
def tile(n: Node) -> None:
    sizes = shape(1)
    n.input(n.type(), sizes)
    n.constant([between(1, 3) for _ in sizes])


@covers("Gather GatherElements ScatterElements")
def by_index(n: Node) -> None:
    dtype, sizes = n.type(), shape(1, 3)
    axis = axis_of(sizes)
    indices = shape(0, 2) if n.name == "Gather" else [between(1, size) for size in sizes]
    reduction = pick("none", "add", "mul", *(["max", "min"] if n.opset >= 18 else [])) if n.has("reduction") else None
    draw = whole(-2, 2) if reduction in ["add", "mul"] else no_nan
    n.input(dtype, sizes, draw)
    n.operand(n.type(1), indices, whole(-sizes[axis], sizes[axis] - 1))
    n.set(axis=axis, reduction=reduction)
    if n.name == "ScatterElements":
        n.operand(dtype, indices, draw)


@covers("GatherND ScatterND")
def by_coordinates(n: Node) -> None:
    dtype, sizes = n.type(), shape(2)
    batch = between(0, 1) if n.has("batch_dims") else 0
    depth, count = between(1, len(sizes) - batch), between(1, 4)
    limits = np.array(sizes[batch:][:depth])
    reduction = pick("none", "add", "mul", *(["max", "min"] if n.opset >= 18 else [])) if n.has("reduction") else None
    draw = whole(-2, 2) if reduction in ["add", "mul"] else no_nan
    n.input(dtype, sizes, draw)
    n.operand(INT64, sizes[:batch] + [count, depth], lambda t, s: rng.integers(-limits, limits, s))
    n.set(batch_dims=batch, reduction=reduction)
    if n.name == "ScatterND":
        n.operand(dtype, [count] + sizes[depth:], draw)


@covers("OneHot")
def one_hot(n: Node) -> None:
    sizes = shape(1, 3)
    index, depth, value = pick((INT64, INT64, INT64), (INT64, INT64, FLOAT), (INT32, FLOAT, INT32), (FLOAT, FLOAT, FLOAT))
    n.input(index, sizes, whole(-7, 7))
    n.constant(between(1, 6), depth)
    n.operand(value, [2])
    n.maybe(axis=axis_of(sizes + [1]))


def body(nodes: list[onnx.NodeProto], inputs: list[onnx.ValueInfoProto], *outputs: str) -> onnx.GraphProto:
    return helper.make_graph(nodes, "body", inputs, [onnx.ValueInfoProto(name=name) for name in outputs])


@covers("If")
def branch(n: Node) -> None:
    n.operand(BOOL, pick([], [1]))
    n.input(pick(FLOAT, INT32), shape())
    condition, x = n.arguments
    sides = {side: body([make_node(op, [x], [side])], [], side) for side, op in [("then_branch", "Neg"), ("else_branch", "Abs")]}
    n.nodes = [make_node("If", [condition], ["y0"], **sides)]


@covers("Loop")
def loop(n: Node) -> None:
    n.since(11)
    sizes, n.outputs = shape(), 2
    n.constant(between(1, 5))
    n.constant(True, BOOL)
    n.input(FLOAT, sizes, ordinary)
    steps = [
        make_node("Constant", [], ["last"], value=numpy_helper.from_array(np.array(between(0, 5)))),
        make_node("Less", ["i", "last"], ["more"]),
        make_node("Mul", ["before", "x0"], ["after"]),
        make_node("Neg", ["before"], ["each"]),
    ]
    inputs = [declare("i", INT64, []), declare("go", BOOL, []), declare("before", FLOAT, sizes)]
    n.set(body=body(steps, inputs, "more", "after", "each"))


@covers("Scan")
def scan(n: Node) -> None:
    n.since(9)
    sizes, n.outputs = shape(2), 2
    axis = between(0, len(sizes) - 1)
    row = np.delete(sizes, axis).tolist()
    n.input(FLOAT, row, ordinary)
    n.input(FLOAT, sizes, ordinary)
    steps = [make_node("Sub", ["row", "before"], ["after"]), make_node("Neg", ["after"], ["each"])]
    n.set(body=body(steps, [declare("before", FLOAT, row), declare("row", FLOAT, row)], "after", "each"))
    n.set(num_scan_inputs=1, scan_input_axes=[axis])
    n.maybe(scan_input_directions=[flag()], scan_output_directions=[flag()], scan_output_axes=[between(0, len(row))])


@covers("SequenceEmpty SequenceConstruct SequenceInsert SequenceAt ConcatFromSequence")
def sequence(n: Node) -> None:
    dtype, sizes, n.outputs = pick(FLOAT, DOUBLE, INT64), shape(1, 3), 2
    for _ in range(3):
        n.input(dtype, sizes)
    n.constant(between(-1, 1))
    n.constant(between(-3, 2))
    first = [make_node("SequenceConstruct", ["x0"], ["one"])]
    if n.name == "SequenceEmpty":
        first = [make_node("SequenceEmpty", [], ["none"], dtype=code(dtype)), make_node("SequenceInsert", ["none", "x0"], ["one"])]
    n.nodes = first + [
        make_node("SequenceInsert", ["one", "x1", "c0"], ["two"]),
        make_node("SequenceInsert", ["two", "x2"], ["three"]),
        make_node("SequenceAt", ["three", "c1"], ["y0"]),
        make_node("ConcatFromSequence", ["three"], ["y1"], axis=axis_of(sizes), new_axis=flag()),
    ]


@covers("SplitToSequence")
def split_to_sequence(n: Node) -> None:
    sizes = shape(1)
    axis = axis_of(sizes)
    n.input(pick(FLOAT, INT64), replaced(sizes, axis, 5))
    n.constant(pick(-1, 0))
    n.constant(pick(None, 2, [1, 4]))
    x, position, parts = n.arguments
    n.nodes = [
        make_node("SplitToSequence", [x, parts] if parts else [x], ["parts"], axis=axis, keepdims=bool(parts) or flag()),
        make_node("SequenceAt", ["parts", position], ["y0"]),
    ]
