"""What the generators of the differential test share: seeded values, and the format of a case.

A generator draws small models, runs each on the real runtime, and prints one line of JSON for each.
operators_test.go reads those lines. usage: GENERATOR SEED DRAWS [OPERATOR...]
"""

import base64
import json
import sys
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")
Shape = Sequence[int]
Draw = Callable[[np.dtype, Shape], np.ndarray]
Runtime = Callable[[list[np.ndarray]], list[np.ndarray]]

ROWS = 6
rng = np.random.Generator(np.random.PCG64())
np.seterr(all="ignore")


def pick(*options: T) -> T:
    return options[rng.integers(len(options))]


def between(low: int, high: int) -> int:
    """Both ends are included."""
    return int(rng.integers(low, high + 1))


def flag() -> bool:
    return pick(False, True)


def shape(least: int = 0, most: int = 4) -> list[int]:
    """Draws a shape of so many axes. One axis may be longer than a vector register."""
    sizes = [between(1, 4) for _ in range(between(least, most))]
    if sizes and between(0, 2) == 0:
        sizes[rng.integers(len(sizes))] = pick(8, 17, 35)
    return sizes


def narrowed(sizes: Shape) -> list[int]:
    """Draws a shape that broadcasts to the given one."""
    return [pick(size, size, 1) for size in sizes[pick(0, 0, between(0, len(sizes))):]]


def axis_of(sizes: Shape) -> int:
    return between(-len(sizes), len(sizes) - 1)


def axes_of(sizes: Shape, least: int = 1) -> list[int]:
    chosen = rng.permutation(len(sizes))[: between(least, len(sizes))]
    return [int(axis) - pick(0, len(sizes)) for axis in chosen]


def ordinary(dtype: np.dtype, sizes: Shape) -> np.ndarray:
    """Draws numbers near 1 in size, whose sums lose little to rounding. Bytes take every value."""
    if dtype.kind == "f":
        return np.asarray(rng.standard_normal(sizes), dtype)
    if dtype.kind == "b":
        return np.asarray(rng.integers(0, 2, sizes), dtype)
    limits = np.iinfo(dtype)
    if dtype.itemsize == 1:
        return np.asarray(rng.integers(limits.min, limits.max + 1, sizes), dtype)
    return np.asarray(rng.integers(max(limits.min, -9), 10, sizes), dtype)


def awkward(dtype: np.dtype, sizes: Shape) -> np.ndarray:
    """Draws from the type's whole range: its ends, zeros, whole numbers, halves, infinities and NaN."""
    if dtype.kind == "b":
        return ordinary(dtype, sizes)
    if dtype.kind == "f":
        limits = np.finfo(dtype)
        ends = [0, 1, 2, 0.5, limits.max, np.inf, np.nan, 2**24 + 1, 2**31, 2**63]
        kinds = [
            rng.choice(ends, sizes),
            rng.integers(0, 60, sizes) / 2,
            np.exp2(rng.uniform(-20, 7, sizes)),
            np.exp2(rng.uniform(limits.minexp, limits.maxexp - 1, sizes)),
        ]
        return np.asarray(np.choose(rng.integers(0, len(kinds), sizes), kinds) * rng.choice([-1, 1], sizes), dtype)
    limits = np.iinfo(dtype)
    ends = np.array([limits.min, limits.min + 1, limits.max - 1, limits.max, 0, 1], dtype)
    kinds = [rng.choice(ends, sizes), ordinary(dtype, sizes), rng.integers(limits.min, limits.max, sizes, dtype)]
    return np.asarray(np.choose(rng.integers(0, len(kinds), sizes), kinds), dtype)


def where(keep: Callable[[np.ndarray], np.ndarray], draw: Draw = awkward) -> Draw:
    """Returns a draw in which 1 replaces what keep rejects."""

    def drawn(dtype: np.dtype, sizes: Shape) -> np.ndarray:
        x = draw(dtype, sizes)
        return np.where(keep(x), x, dtype.type(1))

    return drawn


def whole(low: int, high: int) -> Draw:
    """Returns a draw of whole numbers, both ends included, so that some are equal."""
    return lambda dtype, sizes: np.asarray(rng.integers(0 if dtype.kind in "ub" and low < 0 else low, high + 1, sizes), dtype)


def scaled(factor: float) -> Draw:
    return lambda dtype, sizes: np.asarray(ordinary(dtype, sizes) * (factor if dtype.kind == "f" else 1), dtype)


def no_nan(dtype: np.dtype, sizes: Shape) -> np.ndarray:
    return where(lambda x: x == x)(dtype, sizes)


def divisor(draw: Draw) -> Draw:
    """Leaves out the integers by which a CPU may refuse to divide."""
    return where(lambda x: (x.dtype.kind == "f") | (x != 0) & (x != -1), draw)


@dataclass
class Case:
    """One model. Its outputs must equal the runtime's, unless close is called."""

    operator: str
    description: str = ""
    inputs: list[tuple[np.dtype, Shape, Draw]] = field(default_factory=list)
    tolerance: float = 0
    floor: float = 0
    sampled: bool = False  # only the distribution of the first output's elements must match

    def close(self, floor: float = 0, tolerance: float = 1e-5) -> None:
        """Allows an error of tolerance·max(|answer|, floor). A double gets a ten millionth of that."""
        self.floor, self.tolerance = floor, tolerance

    def load(self) -> tuple[bytes, Runtime]:
        raise NotImplementedError


Generator = Callable[[Any], None]
generators: list[tuple[str, Generator]] = []


def covers(operators: str) -> Callable[[Generator], Generator]:
    """Registers a function that fills in a case for any of these operators."""

    def register(generate: Generator) -> Generator:
        generators.extend((name, generate) for name in operators.split())
        return generate

    return register


def encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()


def tensor(x: np.ndarray) -> dict[str, object]:
    kind = {"float32": "float", "float64": "double", "bool": "uint8_t"}.get(x.dtype.name, x.dtype.name + "_t")
    return {"type": kind, "shape": x.shape, "data": encoded(x.tobytes())}


def answered(case: Case) -> dict[str, object]:
    line: dict[str, object] = {"operator": case.operator}
    rows = [[draw(dtype, sizes) for dtype, sizes, draw in case.inputs] for _ in range(1 if case.sampled else ROWS)]
    try:
        model, run = case.load()
        line["rows"] = [{"inputs": list(map(tensor, row)), "outputs": list(map(tensor, run(row)))} for row in rows]
        line["model"] = encoded(model)
    except Exception as error:  # each runtime has types and modes that it lacks
        line["rejected"] = str(error)[:300]
    return line | {"description": case.description, "tolerance": case.tolerance, "floor": case.floor, "sampled": case.sampled}


def main(new_case: Callable[[str], Case], whole_models: Sequence[Case] = ()) -> None:
    seed, draws, only = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]

    def restart(name: str, draw: int) -> None:
        """Gives each case a stream of its own, so that it is the same when it is drawn alone."""
        rng.bit_generator.state = np.random.PCG64([seed, zlib.crc32(name.encode()), draw]).state

    for name, generate in generators:
        for draw in range(draws if name in only or not only else 0):
            restart(name + generate.__name__, draw)
            case = new_case(name)
            generate(case)
            print(json.dumps(answered(case)), flush=True)
    for draw, case in enumerate(whole_models):
        if case.operator in only or not only:
            restart(case.operator, draw)
            print(json.dumps(answered(case)), flush=True)
