"""TFLite's elementwise operators, reductions and random operators."""

import numpy as np

from cases import awkward, axes_of, axis_of, between, covers, divisor, flag, narrowed, no_nan, ordinary, pick, rng, scaled, shape, where, whole
from tflite_net import BOOL, DOUBLE, FLOAT, INT8, INT16, INT32, INT64, UINT8, UINT32, Net, Quantization, also_quantised, quantization

SAMPLES = 3000


def another(dtype: np.dtype, q: Quantization | None, low: float = 0.01, high: float = 0.2) -> Quantization | None:
    return quantization(dtype, low, high) if q else None


def fixed(dtype: np.dtype, q: Quantization | None, scale: float, steps_above_lowest: int) -> Quantization | None:
    """Returns the one quantisation that a kernel allows for its result."""
    return (scale, np.iinfo(dtype).min + steps_above_lowest) if q else None


@covers("CEIL FLOOR NEG ROUND SIGN SQRT SQUARE ZEROS_LIKE " + also_quantised("ABS RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1 LEAKY_RELU"))
def exact_function(n: Net) -> None:
    others = {"NEG": [INT32, INT64], "SIGN": [DOUBLE, INT32], "ZEROS_LIKE": [INT32, INT64], "ABS": [INT32]}
    dtype, q = n.type(*others.get(n.name, []))
    options = {"options": "LeakyRelu", "alpha": pick(0.2, 2.0, 0.0)} if n.name == "LEAKY_RELU" else {}
    draw = where(lambda x: x != -(2**31)) if n.name == "ABS" else awkward
    n.op([n.input(dtype, shape(), q, draw)], dtype, another(dtype, q), **options)


@covers("COS SIN " + also_quantised("ELU EXP GELU HARD_SWISH LOG LOGISTIC RSQRT TANH"))
def function(n: Net) -> None:
    dtype, q = n.type()
    result, draw = another(dtype, q), awkward
    if n.name == "LOGISTIC":
        result = fixed(dtype, q, 1 / 256, 0)
    elif n.name == "TANH":
        result = fixed(dtype, q, 1 / 128, 128)
    elif n.name == "HARD_SWISH":  # TFLite overflows on the way to a result that fits
        draw = where(lambda x: ~(x > 1e37))
    elif n.name == "RSQRT" and q:
        draw = whole(q[1], np.iinfo(dtype).max)
    options = {"options": "Gelu", "approximate": flag()} if n.name == "GELU" else {}
    n.op([n.input(dtype, shape(1), q, draw)], dtype, result, **options)
    n.close(floor=0.1 if n.name in ["GELU", "LOGISTIC", "HARD_SWISH"] else 0)


@covers("DIV " + also_quantised("ADD SUB MUL"))
def arithmetic(n: Net) -> None:
    (dtype, q), sizes = n.type(INT32, INT64), shape()
    a = n.input(dtype, narrowed(sizes), q)
    b = n.operand(dtype, narrowed(sizes), another(dtype, q), divisor(awkward) if n.name == "DIV" else awkward)
    n.op([a, b], dtype, another(dtype, q, 0.05, 1), n.name.title(), fusedActivationFunction=pick(0, between(0, 3)))


@covers("FLOOR_DIV FLOOR_MOD " + also_quantised("SQUARED_DIFFERENCE MAXIMUM MINIMUM PRELU"))
def binary(n: Net) -> None:
    others = {"PRELU": [], "SQUARED_DIFFERENCE": [INT32], "FLOOR_DIV": [INT8, INT16, INT32]}
    (dtype, q), sizes = n.type(*others.get(n.name, [INT8, INT16, INT32, INT64])), shape()
    rescales = n.name in ["SQUARED_DIFFERENCE", "PRELU"]
    a = n.input(dtype, sizes, q)
    b = n.operand(dtype, narrowed(sizes), another(dtype, q) if rescales else q, divisor(awkward) if "FLOOR" in n.name else awkward)
    n.op([a, b], dtype, another(dtype, q, 0.1, 1) if rescales else q)


@covers("POW")
def power(n: Net) -> None:
    (dtype, _), sizes = n.type(INT32), shape()
    if dtype == INT32:
        n.op([n.input(dtype, sizes, None, ordinary), n.operand(dtype, narrowed(sizes), None, whole(1, 9))], dtype)
    else:
        exponent = n.operand(dtype, narrowed(sizes)) if flag() else n.constant(pick(0, 1, 2, 3, 7, 0.5, -0.5, -1, 0.3), dtype)
        n.op([n.input(dtype, sizes), exponent], dtype)
        n.close()


@covers("ADD_N")
def add_several(n: Net) -> None:
    (dtype, _), sizes = n.type(INT32), shape()
    n.op([n.input(dtype, sizes, None, ordinary) for _ in range(between(2, 4))], dtype)
    n.close(floor=1)


@covers(also_quantised("EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL"))
def comparison(n: Net) -> None:
    (dtype, q), sizes, draw = n.type(INT32, INT64), shape(), pick(awkward, whole(0, 1))
    n.op([n.input(dtype, narrowed(sizes), q, draw), n.operand(dtype, narrowed(sizes), pick(q, another(dtype, q)), draw)], BOOL)


@covers("LOGICAL_AND LOGICAL_OR LOGICAL_NOT")
def logic(n: Net) -> None:
    sizes = shape()
    n.op([n.input(BOOL, narrowed(sizes)) for _ in range(1 if n.name == "LOGICAL_NOT" else 2)], BOOL)


@covers(also_quantised("SELECT SELECT_V2"))
def select(n: Net) -> None:
    (dtype, q), sizes = n.type(BOOL, INT16, INT32, INT64), shape(0, 3) + [3]
    if n.name == "SELECT":
        shapes = [pick(sizes, sizes[:1], []), sizes, sizes]
    else:
        shapes = [narrowed(sizes), sizes, narrowed(sizes)]
    n.op([n.input(BOOL, shapes[0]), n.operand(dtype, shapes[1], q), n.operand(dtype, shapes[2], q)], dtype, q)


@covers(also_quantised("CAST"))
def cast(n: Net) -> None:
    types = [FLOAT, DOUBLE, BOOL, INT8, INT16, INT32, INT64, UINT8, UINT32]
    (source, q), target, draw = n.type(*types), pick(*types), awkward
    if source == FLOAT and target in [INT16, INT32, UINT8]:  # these saturate
        draw = no_nan
    elif source.kind == "f" and target.kind in "iu":
        draw = where(lambda x: (x > (-1 if target.kind == "u" else -128)) & (x < 128))
    n.op([n.input(source, shape(), q, draw)], target)


@covers("BUCKETIZE")
def bucketize(n: Net) -> None:
    dtype, _ = n.type(DOUBLE, DOUBLE, INT32, INT64)
    boundaries = np.sort(pick(no_nan, whole(-2, 2), ordinary)(FLOAT, [between(1, 40)]))

    def near(dtype: np.dtype, sizes: list[int]) -> np.ndarray:
        x = rng.choice(boundaries, sizes).astype(dtype)
        return np.asarray(np.nextafter(x, x + rng.integers(-1, 2, sizes).astype(dtype)) if dtype.kind == "f" else x)

    n.op([n.input(dtype, shape(), None, pick(awkward, near))], INT32, None, "Bucketize", boundaries=boundaries)


@covers(also_quantised("QUANTIZE"))
def quantize(n: Net) -> None:
    source, target = pick(INT8, UINT8, INT16) if n.quantised else FLOAT, pick(INT8, INT8, UINT8, INT16)
    q = None if source == FLOAT else quantization(source)
    n.op([n.input(source, shape(), q, pick(awkward, scaled(5)))], target, quantization(target))


@covers(also_quantised("DEQUANTIZE"))
def dequantize(n: Net) -> None:
    dtype, sizes = pick(INT8, UINT8, INT16), shape(1)
    axis = between(0, len(sizes) - 1)
    if not n.quantised:
        x = n.weights(np.dtype("float16"), sizes, None, awkward)
    elif dtype == INT16 or flag():
        x = n.input(dtype, sizes, quantization(dtype))
    else:
        x = n.weights(dtype, sizes, (rng.uniform(0.01, 0.1, sizes[axis]), quantization(dtype)[1]), axis=axis)
    n.op([x], FLOAT)
    n.close(floor=1)


@covers("FAKE_QUANT")
def fake_quantize(n: Net) -> None:
    x = n.input(FLOAT, shape(), None, pick(no_nan, scaled(3)))
    n.op([x], FLOAT, None, "FakeQuant", min=-rng.uniform(0, 5), max=rng.uniform(0.1, 5), numBits=pick(4, 8))
    n.close(floor=1)


@covers(also_quantised("SOFTMAX LOG_SOFTMAX L2_NORMALIZATION"))
def normalize(n: Net) -> None:
    dtype, q = n.type()
    x = n.input(dtype, shape(1), q, pick(ordinary, scaled(30), scaled(1e-8), whole(100, 103)))
    if n.name == "SOFTMAX":
        n.op([x], dtype, fixed(dtype, q, 1 / 256, 0), "Softmax", beta=pick(1.0, 0.5))
    elif n.name == "LOG_SOFTMAX":
        n.op([x], dtype, fixed(dtype, q, 16 / 256, 255))
    else:
        n.op([x], dtype, fixed(dtype, q, 1 / 128, 128), "L2Norm")
    n.close(floor=1 if n.name == "LOG_SOFTMAX" else 1e-30)


@covers("REDUCE_ALL REDUCE_ANY REDUCE_PROD " + also_quantised("MEAN SUM REDUCE_MAX REDUCE_MIN"))
def reduction(n: Net) -> None:
    dtype, q = (BOOL, None) if n.name in ["REDUCE_ALL", "REDUCE_ANY"] else n.type(INT32, INT64)
    sizes, extreme = shape(1), n.name in ["REDUCE_MAX", "REDUCE_MIN"]
    axes = axes_of(sizes)
    if n.name == "MEAN" and flag():  # images have a kernel of their own
        sizes, axes = shape(4, 4), [1, 2]
    with_nan = lambda t, s: np.where(rng.random(s) < 0.2, t.type(np.nan), ordinary(t, s)) if t == FLOAT else awkward(t, s)
    x = n.input(dtype, sizes, q, pick(awkward, with_nan) if extreme else ordinary)
    n.op([x, n.constant(axes)], dtype, q if extreme else pick(q, another(dtype, q)), "Reducer", keepDims=flag())
    if not extreme:
        n.close(floor=1e-20 if n.name == "REDUCE_PROD" else 10)


@covers(also_quantised("ARG_MAX ARG_MIN"))
def position_of_extreme(n: Net) -> None:
    """What TFLite makes of a NaN depends on the CPU's vectors."""
    (dtype, q), sizes, result = n.type(INT32, BOOL), shape(1), pick(INT32, INT64)
    inputs = [n.input(dtype, sizes, q, pick(no_nan, whole(0, 1))), n.constant([axis_of(sizes)], pick(INT32, INT64))]
    n.op(inputs, result, None, n.name.title().replace("_", ""), outputType=2 if result == INT32 else 4)


@covers(also_quantised("TOPK_V2"))
def top(n: Net) -> None:
    """Where TFLite sorts a NaN depends on the state of its heap."""
    (dtype, q), sizes = n.type(INT32, INT64), shape(1)
    inputs = [n.input(dtype, sizes, q, pick(no_nan, whole(0, 2))), n.constant(between(1, sizes[-1]))]
    n.graph.outputs = n.step(n.name, inputs, [n.tensor(dtype, (), q), n.tensor(INT32)])


@covers("CUMSUM")
def running_sum(n: Net) -> None:
    (dtype, _), sizes = n.type(INT32, INT64), shape(1)
    n.op([n.input(dtype, sizes, None, ordinary), n.constant(axis_of(sizes))], dtype, None, "Cumsum", exclusive=flag(), reverse=flag())
    n.close(floor=10)


@covers("MULTINOMIAL RANDOM_STANDARD_NORMAL RANDOM_UNIFORM")
def sample(n: Net) -> None:
    n.sampled = True
    inputs, dtype = [n.constant([SAMPLES])], FLOAT
    if n.name == "MULTINOMIAL":
        inputs, dtype = [n.input(FLOAT, [1, between(1, 6)], None, ordinary), n.constant(SAMPLES)], pick(INT32, INT64)
    n.op(inputs, dtype, None, "Random", seed=between(1, 999), seed2=1)
