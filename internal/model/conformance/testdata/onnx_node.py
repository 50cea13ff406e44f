"""A case that is one ONNX node, in an opset and with types that are drawn from the operator's schema."""

import functools
from collections.abc import Callable, Sequence

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from cases import Case, Draw, Runtime, Shape, awkward, flag, pick

OPSETS = {"": range(7, 25), "ai.onnx.ml": range(1, 6)}
TYPES = {f"tensor({name})": np.dtype(name) for name in "int8 int16 int32 int64 uint8 uint16 uint32 uint64 bool double".split()}
TYPES["tensor(float)"] = np.dtype("float32")
FLOAT, DOUBLE, INT32, INT64, BOOL = map(np.dtype, ["float32", "float64", "int32", "int64", "bool"])
AS_FLOAT = 100  # the tolerance for doubles that ONNX Runtime computes, in part, as floats


def code(dtype: np.dtype) -> int:
    return helper.np_dtype_to_tensor_dtype(dtype)


def declare(name: str, dtype: np.dtype, sizes: Shape | None) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, code(dtype), sizes)


def session(model: onnx.ModelProto) -> Runtime:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    runtime = onnxruntime.InferenceSession(model.SerializeToString(), options)
    names = [x.name for x in model.graph.input]

    def as_tensor(y: np.ndarray | list[dict[int, float]]) -> np.ndarray:
        return np.array([list(row.values()) for row in y], FLOAT) if isinstance(y, list) else y

    return lambda row: [as_tensor(y) for y in runtime.run(None, dict(zip(names, row)))]


@functools.cache
def schemas(operator: str) -> dict[int, onnx.defs.OpSchema]:
    """Returns the operator's schema in each opset that has it."""
    domain, _, name = operator.rpartition(".")
    found = {opset: onnx.defs.get_schema(name, opset, domain) for opset in OPSETS[domain] if onnx.defs.has(name, opset, domain)}
    return {opset: schema for opset, schema in found.items() if not schema.deprecated}


class Node(Case):
    def __init__(self, operator: str) -> None:
        super().__init__(operator)
        self.domain, _, self.name = operator.rpartition(".")
        self.since(1)
        self.arguments: list[str] = []
        self.constants: list[onnx.TensorProto] = []
        self.attributes: dict[str, object] = {}
        self.outputs = 1
        # Where ONNX Runtime departs from the specification: the attributes to give it instead, and what to make of its answers.
        self.for_runtime: dict[str, object] = {}
        self.correction: Callable[[np.ndarray], np.ndarray] = lambda y: y
        self.nodes: list[onnx.NodeProto] = []  # if a generator fills this in, it replaces the one node

    def since(self, first: int) -> None:
        self.opset = pick(*[opset for opset in schemas(self.operator) if opset >= first])
        self.schema = schemas(self.operator)[self.opset]

    def type(self, index: int = 0, among: Sequence[np.dtype] = ()) -> np.dtype:
        """Draws a type that an input may have. Floats and doubles come up most."""
        constraint = self.schema.inputs[index].type_str
        names = next((c.allowed_type_strs for c in self.schema.type_constraints if c.type_param_str == constraint), [constraint])
        allowed = [TYPES[name] for name in names if name in TYPES]
        allowed = [dtype for dtype in allowed if not among or dtype in among]
        floats = [dtype for dtype in [FLOAT, FLOAT, DOUBLE] if dtype in allowed]
        return pick(*(floats if floats and flag() else allowed))

    def input(self, dtype: np.dtype, sizes: Shape, draw: Draw = awkward) -> None:
        self.arguments.append(f"x{len(self.inputs)}")
        self.inputs.append((dtype, sizes, draw))

    def constant(self, value: object, dtype: np.dtype = INT64) -> None:
        """Adds a constant input. None leaves the input out."""
        name = "" if value is None else f"c{len(self.constants)}"
        self.arguments.append(name)
        if name:
            self.constants.append(numpy_helper.from_array(np.asarray(value, dtype), name))

    def operand(self, dtype: np.dtype, sizes: Shape, draw: Draw = awkward) -> None:
        """Adds an input or a constant, which the optimizer treats differently."""
        if flag():
            self.input(dtype, sizes, draw)
        else:
            self.constant(draw(dtype, sizes), dtype)

    def optional(self, dtype: np.dtype, sizes: Shape, draw: Draw = awkward) -> None:
        if flag():
            self.operand(dtype, sizes, draw)
        else:
            self.constant(None)

    def has(self, attribute: str) -> bool:
        return attribute in self.schema.attributes

    def set(self, **attributes: object) -> None:
        """Sets those attributes that this opset has, and that are not None."""
        self.attributes |= {name: value for name, value in attributes.items() if value is not None and self.has(name)}

    def maybe(self, **attributes: object) -> None:
        """Sets some of the attributes, and leaves the others to their defaults."""
        self.set(**{name: value for name, value in attributes.items() if pick(True, True, False)})

    def setting(self, name: str, value: object) -> None:
        """Gives integers as an attribute, or as an input in the opsets that have it so."""
        if self.has(name):
            self.set(**{name: value})
        else:
            self.constant(value)

    def build(self, attributes: dict[str, object]) -> onnx.ModelProto:
        outputs = [f"y{i}" for i in range(self.outputs)]
        nodes = self.nodes or [helper.make_node(self.name, self.arguments, outputs, domain=self.domain, **attributes)]
        inputs = [declare(f"x{i}", dtype, sizes) for i, (dtype, sizes, _) in enumerate(self.inputs)]
        graph = helper.make_graph(nodes, "case", inputs, [onnx.ValueInfoProto(name=name) for name in outputs], self.constants)
        opsets = [helper.make_opsetid(domain, opset) for domain, opset in ({"": 21} | {self.domain: self.opset}).items()]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def load(self) -> tuple[bytes, Runtime]:
        while self.arguments and not self.arguments[-1]:
            self.arguments.pop()
        constants = {c.name: numpy_helper.to_array(c) for c in self.constants}
        shown = {name: x.tolist() if x.size < 9 else x.shape for name, x in constants.items()}
        self.description = f"opset {self.opset} {self.arguments} {shown} {self.attributes!s:.400}"
        run = session(self.build(self.attributes | self.for_runtime))
        return self.build(self.attributes).SerializeToString(), lambda row: [self.correction(y) for y in run(row)]
