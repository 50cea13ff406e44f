"""A case that is a TFLite model, usually of one operator."""

import flatbuffers
import numpy as np
from tensorflow.lite.python import interpreter
from tensorflow.lite.python import schema_py_generated as schema

from cases import Case, Draw, Runtime, Shape, awkward, between, flag, ordinary, pick, rng

FLOAT, DOUBLE, BOOL = np.dtype("float32"), np.dtype("float64"), np.dtype("bool")
INT8, INT16, INT32, INT64, UINT8, UINT32 = map(np.dtype, "int8 int16 int32 int64 uint8 uint32".split())

Quantization = tuple[float | np.ndarray, int]  # the scale or scales, and the zero point
QUANTISED = "-quantised"
FIRST_VERSIONS = {"BROADCAST_TO": 2}


def quantization(dtype: np.dtype, low: float = 0.01, high: float = 0.2) -> Quantization:
    limits = np.iinfo(dtype)
    zero = 0 if dtype == INT16 else pick(limits.min, between(limits.min, limits.max), between(limits.min + 100, limits.max - 100))
    return float(np.exp(rng.uniform(np.log(low), np.log(high)))), zero


def normal_only(draw: Draw) -> Draw:
    """TFLite takes subnormal floats for zeros, and our kernels do not."""

    def drawn(dtype: np.dtype, sizes: Shape) -> np.ndarray:
        x = draw(dtype, sizes)
        return np.where(np.abs(x) < np.finfo(dtype).tiny, dtype.type(0), x) if dtype.kind == "f" else x

    return drawn


class Net(Case):
    """Its operator's name ends in "-quantised" if the case is for that kernel."""

    def __init__(self, operator: str) -> None:
        super().__init__(operator)
        self.name, self.quantised = operator.removesuffix(QUANTISED), operator.endswith(QUANTISED)
        self.model = schema.ModelT()
        self.model.version, self.model.subgraphs, self.model.buffers, self.model.operatorCodes = 3, [], [schema.BufferT()], []
        self.begin_subgraph()

    def begin_subgraph(self) -> None:
        self.graph = schema.SubGraphT()
        self.graph.tensors, self.graph.inputs, self.graph.outputs, self.graph.operators = [], [], [], []
        self.model.subgraphs.append(self.graph)

    def type(self, *plain: np.dtype) -> tuple[np.dtype, Quantization | None]:
        """Draws a quantised type, or else float32 or one of the given types."""
        if not self.quantised:
            return pick(FLOAT, pick(FLOAT, *plain), pick(FLOAT, *plain)), None
        dtype = pick(INT8, INT8, UINT8)
        return dtype, quantization(dtype)

    def tensor(self, dtype: np.dtype | str, sizes: Shape = (), q: Quantization | None = None, axis: int = 0) -> int:
        t = schema.TensorT()
        t.name, t.shape, t.type = f"t{len(self.graph.tensors)}", list(sizes), getattr(schema.TensorType, str(dtype).upper())
        if q:
            t.quantization = schema.QuantizationParametersT()
            t.quantization.scale, t.quantization.quantizedDimension = np.atleast_1d(q[0]).astype(FLOAT), axis
            t.quantization.zeroPoint = [q[1]] * np.size(q[0])
        self.description += f" {t.name}={dtype}{list(sizes)}" + (f"*{np.float32(np.max(q[0]))}x{np.size(q[0])}+{q[1]}" if q else "")
        self.graph.tensors.append(t)
        return len(self.graph.tensors) - 1

    def input(self, dtype: np.dtype, sizes: Shape, q: Quantization | None = None, draw: Draw = awkward) -> int:
        if len(self.model.subgraphs) == 1:
            self.inputs.append((dtype, sizes, normal_only(draw)))
        self.graph.inputs.append(self.tensor(dtype, sizes, q))
        return self.graph.inputs[-1]

    def constant(self, value: object, dtype: np.dtype = INT32, q: Quantization | None = None, axis: int = 0) -> int:
        x, buffer = np.asarray(value, dtype), schema.BufferT()
        i = self.tensor(dtype, x.shape, q, axis)
        buffer.data, self.graph.tensors[i].buffer = np.frombuffer(x.tobytes(), UINT8), len(self.model.buffers)
        self.model.buffers.append(buffer)
        self.description += str(x.tolist()) if x.size < 9 else ""
        return i

    def weights(self, dtype: np.dtype, sizes: Shape, q: Quantization | None = None, draw: Draw = ordinary, axis: int = 0) -> int:
        return self.constant(normal_only(draw)(dtype, sizes), dtype, q, axis)

    def operand(self, dtype: np.dtype, sizes: Shape, q: Quantization | None = None, draw: Draw = awkward) -> int:
        """Adds an input or a constant, which the optimizer treats differently."""
        return (self.input if flag() else self.weights)(dtype, sizes, q, draw)

    def state(self, dtype: np.dtype, sizes: Shape, q: Quantization | None = None) -> int:
        i = self.tensor(dtype, sizes, q)
        self.graph.tensors[i].isVariable = True
        return i

    def step(self, name: str, inputs: list[int], outputs: list[int], options: str = "", **fields: object) -> list[int]:
        """Adds an operator, with the fields of the table that is called options + "Options"."""
        o, code = schema.OperatorT(), schema.OperatorCodeT()
        code.builtinCode, code.version = getattr(schema.BuiltinOperator, name), FIRST_VERSIONS.get(name, 1)
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        o.opcodeIndex, o.inputs, o.outputs = len(self.model.operatorCodes), inputs, outputs
        if options:
            o.builtinOptionsType = getattr(schema.BuiltinOptions, options + "Options")
            o.builtinOptions = getattr(schema, options + "OptionsT")()
            assert vars(o.builtinOptions).keys() >= fields.keys(), fields
            vars(o.builtinOptions).update(fields)
        self.model.operatorCodes.append(code)
        self.graph.operators.append(o)
        self.description += f" {name}{inputs}{fields}"
        return outputs

    def op(self, inputs: list[int], dtype: np.dtype, q: Quantization | None = None, options: str = "", count: int = 1, **fields: object) -> None:
        """Adds the case's own operator, whose results are the model's."""
        self.graph.outputs = self.step(self.name, inputs, [self.tensor(dtype, (), q) for _ in range(count)], options, **fields)

    def serialize(self) -> bytes:
        builder = flatbuffers.Builder(0)
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def load(self) -> tuple[bytes, Runtime]:
        data = self.serialize()
        kernels = interpreter.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        lite = interpreter.Interpreter(model_content=data, experimental_op_resolver_type=kernels, num_threads=1)
        lite.allocate_tensors()
        main = self.model.subgraphs[0]

        def run(row: list[np.ndarray]) -> list[np.ndarray]:
            lite.reset_all_variables()
            for i, x in zip(main.inputs, row):
                lite.set_tensor(i, x)
            lite.invoke()
            return [np.asarray(lite.get_tensor(i)) for i in main.outputs]

        return data, run


def also_quantised(operators: str) -> str:
    return " ".join(name + suffix for name in operators.split() for suffix in ["", QUANTISED])
