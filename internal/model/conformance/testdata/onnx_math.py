"""ONNX's elementwise operators, reductions and random operators."""

import numpy as np

from cases import (
    awkward, axes_of, axis_of, between, covers, divisor, flag, narrowed, no_nan, ordinary, pick, rng, scaled, shape, where, whole,
)  # fmt: skip
from onnx_node import AS_FLOAT, BOOL, DOUBLE, FLOAT, INT32, INT64, TYPES, Node, code

SAMPLES = 3000


@covers("Abs Ceil Floor Identity IsInf IsNaN Neg Not Reciprocal Relu Round Sign Sqrt LeakyRelu ThresholdedRelu Shrink")
def exact_function(n: Node) -> None:
    dtype = n.type()
    # ONNX Runtime shrinks every type in float32.
    n.input(dtype, shape(), whole(-9, 9) if n.name == "Shrink" and dtype != FLOAT else awkward)
    n.maybe(alpha=pick(0.3, -2.0, 2.0), detect_negative=flag(), detect_positive=flag(), lambd=pick(1.5, 2.0), bias=pick(0.5, 1.0))


@covers("Atanh Exp Log Mish Softplus Softsign")
def function(n: Node) -> None:
    dtype = n.type()
    naive = n.name in ["Mish", "Softplus"] and dtype == DOUBLE  # ONNX Runtime then takes log(1 + e^x) as it stands
    n.input(dtype, shape(1), scaled(20) if naive else awkward)
    n.close(floor=1 if naive else 1e-30)


@covers("Celu Cos Elu Erf Gelu HardSigmoid HardSwish Selu Sigmoid Sin Swish Tanh")
def bounded_function(n: Node) -> None:
    """Near its zeros, ONNX Runtime's own error is absolute. Its Erf takes NaN for a large number."""
    dtype = n.type()
    n.input(dtype, shape(1), no_nan if n.name == "Erf" else awkward)
    n.maybe(alpha=pick(0.3, -1.0, 2.0), beta=0.25, gamma=pick(3.0, -1.0), approximate=pick("none", "tanh"))
    float_constants = dtype == DOUBLE and n.name in ["Gelu", "HardSwish"]
    n.close(floor=1 if n.name == "Swish" else 0.1, tolerance=AS_FLOAT if float_constants else 1e-5)


@covers("Add Sub Mul Div Mod PRelu And Or Xor Equal Less LessOrEqual Greater GreaterOrEqual")
def binary(n: Node) -> None:
    dtype, sizes = n.type(), shape()
    draw = pick(awkward, awkward, whole(0, 1))
    fmod = n.name == "Mod" and (dtype.kind == "f" or flag())
    if fmod and dtype.itemsize == 8 and dtype.kind != "f":
        draw = whole(-(2**53), 2**53)  # ONNX Runtime takes this remainder in doubles
    if n.name == "PRelu":
        draw = where(lambda x: ~np.isinf(x) & (np.abs(x) < 1e18))  # ONNX Runtime multiplies even a positive x by the slope
    n.input(dtype, sizes if n.name == "PRelu" else narrowed(sizes), draw)
    n.operand(dtype, narrowed(sizes), divisor(draw) if n.name in ["Div", "Mod"] else draw)
    n.set(fmod=fmod)


@covers("Max Min Sum Mean")
def variadic(n: Node) -> None:
    n.since(8)
    dtype, sizes = n.type(), shape()
    for _ in range(between(1, 3)):
        n.input(dtype, narrowed(sizes))
    n.close()


@covers("Pow")
def power(n: Node) -> None:
    dtype, sizes = n.type(), shape()
    exponent = n.type(1) if n.opset >= 12 else dtype
    if dtype.kind != "f":
        n.input(dtype, sizes, whole(0, 20) if exponent.kind == "f" else whole(-20, 20))
        n.operand(exponent, narrowed(sizes), lambda t, s: np.asarray(rng.integers(0, 13, s) / 2, t))
    elif flag():
        n.input(dtype, sizes)
        n.operand(exponent, narrowed(sizes), awkward if exponent.kind == "f" else whole(-70, 70))
        n.close()
    else:
        n.input(dtype, sizes)
        n.constant(pick(0, 1, 2, 3, 7, 64, *([0.5, -0.5, -1, -2, 0.3] if exponent.kind == "f" else [])), exponent)
        n.close()


@covers("Pow")
def whole_power(n: Node) -> None:
    """A power that is a whole number is exact, so that it can be truncated."""
    dtype, sizes = pick(FLOAT, DOUBLE), shape(1)
    n.input(dtype, sizes, lambda t, s: np.asarray(rng.integers(0, 14, s) ** 2, t))
    n.operand(dtype, sizes, lambda t, s: np.asarray(rng.integers(0, 7 if t == FLOAT else 14, s) / 2, t))


@covers("Clip")
def clip(n: Node) -> None:
    dtype = n.type()
    n.input(dtype, shape())
    if n.has("min"):
        n.maybe(min=-1.5, max=2.0)
    else:
        n.optional(dtype, [], no_nan)
        n.optional(dtype, [], no_nan)


@covers("Where")
def select(n: Node) -> None:
    dtype, sizes = n.type(1), shape()
    n.input(BOOL, narrowed(sizes))
    n.operand(dtype, narrowed(sizes))
    n.operand(dtype, narrowed(sizes))


@covers("Cast CastLike")
def cast(n: Node) -> None:
    source, target = n.type(), pick(*TYPES.values())
    undefined = source.kind == "f" and target.kind in "iu"  # past the integer's range
    n.input(source, shape(), where(lambda x: (x > (-1 if target.kind == "u" else -128)) & (x < 128)) if undefined else awkward)
    n.set(to=code(target))
    n.maybe(saturate=1)
    if n.name == "CastLike":
        n.input(target, [1])


@covers("Softmax LogSoftmax Hardmax")
def softmax(n: Node) -> None:
    sizes = shape(2)

    def masked(dtype: np.dtype, sizes: list[int]) -> np.ndarray:
        return np.where(rng.random(sizes) < 0.3, dtype.type(-1e9), ordinary(dtype, sizes))

    n.input(n.type(), sizes, pick(ordinary, scaled(30), whole(1000, 1003), masked))
    n.maybe(axis=axis_of(sizes))
    n.close(floor=1 if n.name == "LogSoftmax" else 1e-30)


def reduce_over(n: Node, sizes: list[int]) -> None:
    n.setting("axes", pick(None, axes_of(sizes), axes_of(sizes)))
    n.maybe(keepdims=flag(), noop_with_empty_axes=flag())


@covers("ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMean ReduceProd ReduceSum ReduceSumSquare")
def reduction(n: Node) -> None:
    dtype, sizes = n.type(), shape(1)
    draws = {"ReduceLogSum": where(lambda x: x > 0, ordinary), "ReduceLogSumExp": scaled(200)}
    if dtype.kind != "f":
        draws["ReduceProd"] = where(lambda x: rng.random(x.shape) < 6 / x.size, ordinary)
    n.input(dtype, sizes, draws.get(n.name, ordinary))
    reduce_over(n, sizes)
    n.close(floor=1e-20 if n.name == "ReduceProd" else 10)


@covers("ReduceMax ReduceMin")
def extreme(n: Node) -> None:
    """What ONNX Runtime makes of a NaN here depends on the CPU's vectors."""
    sizes = shape(1)
    n.input(n.type(), sizes, no_nan)
    reduce_over(n, sizes)


@covers("ArgMax ArgMin")
def position_of_extreme(n: Node) -> None:
    """Whether a NaN wins in ONNX Runtime depends on the axis."""
    sizes = shape(1)
    n.input(n.type(), sizes, pick(no_nan, whole(0, 2)))
    n.maybe(axis=axis_of(sizes), keepdims=flag(), select_last_index=flag())


@covers("TopK")
def top(n: Node) -> None:
    """Where ONNX Runtime sorts a NaN depends on the algorithm that k selects."""
    sizes = shape(1)
    axis = axis_of(sizes)
    n.input(n.type(), sizes, pick(no_nan, whole(0, 2)))
    k = between(1, sizes[axis])
    n.setting("k", k if n.has("k") else [k])
    n.set(axis=axis)
    n.maybe(largest=flag(), sorted=1)
    n.outputs = 2


@covers("CumSum")
def running_sum(n: Node) -> None:
    sizes = shape(1)
    n.input(n.type(), sizes, awkward if np.prod(sizes) < 200 else ordinary)  # we add larger tensors in another order
    n.constant(axis_of(sizes), pick(INT32, INT64))
    n.maybe(exclusive=flag(), reverse=flag())
    n.close(floor=10)


@covers("RandomNormal RandomNormalLike RandomUniform RandomUniformLike Bernoulli Multinomial")
def sample(n: Node) -> None:
    n.sampled = True
    if n.name == "Multinomial":
        n.input(FLOAT, [1, between(1, 6)], ordinary)
    elif n.name == "Bernoulli":
        n.input(n.type(), [SAMPLES], lambda t, s: np.full(s, pick(0, 0.2, 0.7, 1), t))
        n.correction = lambda y: 1 - y  # ONNX's function for it draws 0 with the probability that its text gives to 1
    elif n.name.endswith("Like"):
        n.input(pick(FLOAT, DOUBLE), [SAMPLES])
    n.set(seed=float(between(1, 999)), shape=[SAMPLES], sample_size=SAMPLES)
    dtype = pick(INT32, INT64) if n.name == "Multinomial" else pick(FLOAT, DOUBLE)
    n.maybe(dtype=code(dtype), mean=3.0, scale=0.5, low=-2.0, high=5.0)
