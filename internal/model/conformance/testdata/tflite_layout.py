"""TFLite's operators that move elements, and its control flow."""

import numpy as np

from cases import axes_of, axis_of, between, covers, flag, narrowed, ordinary, pick, rng, shape, whole
from tflite_net import BOOL, FLOAT, INT16, INT32, INT64, UINT8, Net, Quantization, also_quantised, quantization


def replaced(sizes: list[int], axis: int, size: int) -> list[int]:
    sizes = list(sizes)
    sizes[axis] = size
    return sizes


def moved_type(n: Net, *plain: np.dtype) -> tuple[np.dtype, Quantization | None]:
    """Elements that are only moved may also have 16 bits."""
    return (INT16, quantization(INT16)) if n.quantised and between(0, 3) == 0 else n.type(*plain)


@covers(also_quantised("EXPAND_DIMS RESHAPE REVERSE_V2 TILE TRANSPOSE BROADCAST_TO"))
def by_one_constant(n: Net) -> None:
    (dtype, q), sizes = moved_type(n, INT32, INT64, BOOL), shape(1)
    first = between(0, len(sizes) - 1)
    argument = {
        "EXPAND_DIMS": [axis_of(sizes + [1])],
        "RESHAPE": pick([-1], [1, -1, sizes[-1]], sizes[::-1]),
        "REVERSE_V2": pick([axis_of(sizes)], list(range(first, len(sizes)))),
        "TILE": [between(1, 3) for _ in sizes],
        "TRANSPOSE": rng.permutation(len(sizes)),
        "BROADCAST_TO": sizes,
    }[n.name]
    x = n.input(dtype, narrowed(sizes) if n.name == "BROADCAST_TO" else sizes, q)
    if n.name == "RESHAPE" and flag():
        n.op([x], dtype, q, "Reshape", newShape=argument)
    else:
        n.op([x, n.constant(argument)], dtype, q)


@covers(also_quantised("RANK SHAPE"))
def dimensions(n: Net) -> None:
    (dtype, q), result = moved_type(n, INT64), INT32 if n.name == "RANK" else pick(INT32, INT64)
    options = {"options": "Shape", "outType": 2 if result == INT32 else 4} if n.name == "SHAPE" else {}
    n.op([n.input(dtype, shape(1), q)], result, **options)


@covers("BROADCAST_ARGS")
def broadcast_shapes(n: Net) -> None:
    dtype, sizes = pick(INT32, INT64), shape(1)
    n.op([n.constant([pick(size, 1) for size in sizes], dtype), n.constant(narrowed(sizes) or [1], dtype)], dtype)


@covers("RANGE")
def sequence_of_numbers(n: Net) -> None:
    dtype, _ = n.type(INT32, INT64)
    start, step = between(-9, 9), pick(1, 3, -2, 0.25 if dtype == FLOAT else 2)
    n.op([n.constant(value, dtype) for value in [start, start + step * between(2, 300) + pick(0, 1), step]], dtype)


@covers(also_quantised("FILL"))
def fill(n: Net) -> None:
    dtype, q = moved_type(n, INT32, INT64, BOOL)
    n.op([n.constant(shape(1), pick(INT32, INT64)), n.input(dtype, [], q)], dtype, q)


@covers(also_quantised("SQUEEZE"))
def squeeze(n: Net) -> None:
    (dtype, q), sizes = moved_type(n, INT32), shape(1)
    axes = axes_of(sizes, 0)
    for axis in axes:
        sizes[axis] = 1
    n.op([n.input(dtype, sizes, q)], dtype, q, "Squeeze", squeezeDims=axes)


@covers(also_quantised("CONCATENATION PACK"))
def join(n: Net) -> None:
    (dtype, q), sizes, count = moved_type(n, INT32, INT64), shape(1, 3), between(1, 3)
    if n.name == "PACK":
        n.op([n.input(dtype, sizes, q) for _ in range(count)], dtype, q, "Pack", valuesCount=count, axis=axis_of(sizes + [1]))
    else:
        axis = axis_of(sizes)
        parts = [n.operand(dtype, replaced(sizes, axis, between(1, 3)), q) for _ in range(count)]
        n.op(parts + [n.input(dtype, sizes, q)], dtype, q, "Concatenation", axis=axis)


@covers(also_quantised("SPLIT SPLIT_V UNPACK"))
def split(n: Net) -> None:
    (dtype, q), sizes, count = moved_type(n, INT32, INT64), shape(1), between(1, 3)
    axis, parts = axis_of(sizes), [between(1, 3) for _ in range(count)]
    if n.name == "UNPACK":
        n.op([n.input(dtype, replaced(sizes, axis, count), q)], dtype, q, "Unpack", count, num=count, axis=axis)
    elif n.name == "SPLIT":
        n.op([n.constant(axis), n.input(dtype, replaced(sizes, axis, count * parts[0]), q)], dtype, q, "Split", count, numSplits=count)
    else:
        x = n.input(dtype, replaced(sizes, axis, sum(parts)), q)
        n.op([x, n.constant(pick(parts, replaced(parts, 0, -1))), n.constant(axis)], dtype, q, "SplitV", count, numSplits=count)


@covers(also_quantised("SLICE DYNAMIC_UPDATE_SLICE"))
def window(n: Net) -> None:
    (dtype, q), sizes = moved_type(n, INT32, INT64, BOOL), shape(1)
    x, counts = n.input(dtype, sizes, q), [between(1, size) for size in sizes]
    if n.name == "SLICE":
        starts = [between(0, size - count) for size, count in zip(sizes, counts)]
        n.op([x, n.constant(starts), n.constant([pick(count, -1) for count in counts])], dtype, q)
    else:
        n.op([x, n.operand(dtype, counts, q), n.constant([between(-1, size) for size in sizes])], dtype, q)


@covers(also_quantised("STRIDED_SLICE"))
def strided_slice(n: Net) -> None:
    (dtype, q), sizes = moved_type(n, INT32, INT64, BOOL), shape(1, 3)
    entries = []  # each is a start, an end, a step and the masks that have its bit
    for size in sizes:
        step, start = pick(1, 1, 2, -1, -2), between(0, size - 1)
        end = between(start + 1, size + 1) if step > 0 else between(-2, start - 1) - size
        masks = [mask for mask in ["beginMask", "endMask"] if flag()]
        entries.append(pick((start - pick(0, size), end, step, masks), (start, end, step, masks), (start, start + 1, 1, ["shrinkAxisMask"])))
    if flag():
        entries[0] = (0, 0, 1, ["ellipsisMask"])
    if flag():
        entries.insert(between(0, len(entries)), (0, 0, 1, ["newAxisMask"]))
    fields: dict[str, int] = {}
    for i, (*_, masks) in enumerate(entries):
        fields |= {mask: fields.get(mask, 0) | 1 << i for mask in masks}
    n.op([n.input(dtype, sizes, q)] + [n.constant([entry[i] for entry in entries]) for i in range(3)], dtype, q, "StridedSlice", **fields)


@covers(also_quantised("PAD PADV2 MIRROR_PAD"))
def pad(n: Net) -> None:
    (dtype, q), sizes = moved_type(n, INT32, INT64), [size + 2 for size in shape(1, 3)]
    inputs = [n.input(dtype, sizes, q), n.constant(rng.integers(0, 3, [len(sizes), 2]))]
    if n.name == "PADV2":
        inputs.append(n.operand(dtype, [1], q))
    n.op(inputs, dtype, q, **{"options": "MirrorPad", "mode": between(0, 1)} if n.name == "MIRROR_PAD" else {})


@covers(also_quantised("REVERSE_SEQUENCE"))
def reverse_sequence(n: Net) -> None:
    (dtype, q), sizes = moved_type(n, INT32, INT64), shape(2)
    dtype, q = (UINT8, quantization(UINT8)) if q else (dtype, q)
    time, batch = rng.permutation(len(sizes))[:2].tolist()
    lengths = n.operand(pick(INT32, INT64), [sizes[batch]], None, whole(0, sizes[time]))
    n.op([n.input(dtype, sizes, q), lengths], dtype, q, "ReverseSequence", seqDim=time, batchDim=batch)


@covers(also_quantised("SPACE_TO_BATCH_ND BATCH_TO_SPACE_ND"))
def blocks(n: Net) -> None:
    (dtype, q), block = moved_type(n, INT32, INT64), rng.integers(1, 4, between(1, 2))
    margins = rng.integers(0, 2, [len(block), 2])
    if n.name == "SPACE_TO_BATCH_ND":
        sizes = [between(1, 2), *(3 * block - margins.sum(1)).tolist(), 2]
    else:
        sizes = [between(1, 2) * int(block.prod()), *[3] * len(block), 2]
    n.op([n.input(dtype, sizes, q), n.constant(block), n.constant(margins)], dtype, q)


@covers(also_quantised("GATHER"))
def gather(n: Net) -> None:
    (dtype, q), sizes = moved_type(n, INT32, INT64, BOOL), shape(1)
    axis = between(0, len(sizes) - 1)
    batch = pick(0, between(0, axis))
    indices = n.operand(pick(INT32, INT64), sizes[:batch] + shape(0, 2), None, whole(0, sizes[axis] - 1))
    n.op([n.input(dtype, sizes, q), indices], dtype, q, "Gather", axis=axis - pick(0, len(sizes)), batchDims=batch)


@covers("SCATTER_ND " + also_quantised("GATHER_ND"))
def by_coordinates(n: Net) -> None:
    (dtype, q), sizes, count = moved_type(n, INT32, INT64), shape(1), between(1, 4)
    depth = between(1, len(sizes))
    coordinates = n.operand(INT32, [count, depth], None, lambda t, s: rng.integers(0, sizes[:depth], s, t))
    if n.name == "GATHER_ND":
        n.op([n.input(dtype, sizes, q), coordinates], dtype, q)
    else:
        n.op([coordinates, n.input(dtype, [count] + sizes[depth:], None, whole(-9, 9)), n.constant(sizes)], dtype)


@covers(also_quantised("EMBEDDING_LOOKUP"))
def embedding(n: Net) -> None:
    (dtype, q), sizes = n.type(), shape(2, 3)
    result = pick(FLOAT, FLOAT, dtype)
    if q and result == FLOAT:
        q = (pick(q[0], rng.uniform(0.01, 0.1, sizes[0])), pick(0, 0, 0, q[1]))
    indices = n.input(INT32, shape(1, 1), None, whole(0, sizes[0] - 1))
    n.op([indices, n.weights(dtype, sizes, q)], result, None if result == FLOAT else q)
    n.close()


@covers("ONE_HOT")
def one_hot(n: Net) -> None:
    (dtype, _), sizes = n.type(INT32, INT64, BOOL), shape(0, 3)
    inputs = [n.input(pick(INT32, INT64), sizes, None, whole(-2, 7)), n.constant(between(1, 6)), n.operand(dtype, []), n.operand(dtype, [])]
    n.op(inputs, dtype, None, "OneHot", axis=between(-1, len(sizes)))


@covers(also_quantised("IF"))
def branch(n: Net) -> None:
    (dtype, q), sizes = n.type(INT32), shape(1)
    inputs = [n.operand(BOOL, [1]), n.input(dtype, sizes, q, ordinary), n.input(dtype, sizes, q, ordinary)]
    n.op(inputs, dtype, q, "If", thenSubgraphIndex=1, elseSubgraphIndex=2)
    for name in ["MAXIMUM", "MINIMUM"]:
        n.begin_subgraph()
        n.graph.outputs = n.step(name, [n.input(dtype, sizes, q), n.input(dtype, sizes, q)], [n.tensor(dtype, sizes, q)])


@covers(also_quantised("WHILE"))
def loop(n: Net) -> None:
    (dtype, q), sizes = n.type(INT32), shape(1)
    inputs = [n.constant([0]), n.input(dtype, sizes, q, ordinary)]
    n.graph.outputs = n.step("WHILE", inputs, [n.tensor(INT32, [1]), n.tensor(dtype, sizes, q)], "While", condSubgraphIndex=1, bodySubgraphIndex=2)
    n.begin_subgraph()
    trip, _ = n.input(INT32, [1]), n.input(dtype, sizes, q)
    n.graph.outputs = n.step("LESS", [trip, n.constant([between(0, 4)])], [n.tensor(BOOL, [1])])
    n.begin_subgraph()
    trip, x = n.input(INT32, [1]), n.input(dtype, sizes, q)
    n.graph.outputs = n.step("ADD", [trip, n.constant([1])], [n.tensor(INT32, [1])], "Add")
    n.graph.outputs = n.graph.outputs + n.step("ADD", [x, x], [n.tensor(dtype, sizes, q)], "Add")


@covers("CALL_ONCE VAR_HANDLE " + also_quantised("ASSIGN_VARIABLE READ_VARIABLE"))
def variables(n: Net) -> None:
    """One variable is a weight, which a subgraph sets once. The other is scratch space."""
    (dtype, q), sizes = n.type(INT32), shape(1)
    names = pick([("", "a"), ("", "b")], [("a", "b"), ("", "ab")], [("a", "c"), ("b", "c")])

    def handle(i: int) -> int:
        return n.step("VAR_HANDLE", [], [n.tensor("resource")], "VarHandle", container=names[i][0], sharedName=names[i][1])[0]

    n.step("CALL_ONCE", [], [], "CallOnce", initSubgraphIndex=1)
    weight, scratch = handle(0), handle(1)
    n.step("ASSIGN_VARIABLE", [scratch, n.input(dtype, sizes, q)], [])
    n.graph.outputs = [n.step("READ_VARIABLE", [variable], [n.tensor(dtype, sizes, q)])[0] for variable in [weight, scratch]]
    n.begin_subgraph()
    n.step("ASSIGN_VARIABLE", [handle(0), n.weights(dtype, sizes, q)], [])
