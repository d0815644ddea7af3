"""An ONNX graph that is built node by node. Equal nodes are shared, and unused ones dropped."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha256
from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

#: The first with BitCast, and the last that skl2onnx writes.
OPSET = 26
ML = "ai.onnx.ml"


def refusal(what: str, remedy: str = "") -> ValueError:
    """The error for something that has no counterpart in ONNX."""
    return ValueError(f"{what} cannot be exported to ONNX. {remedy}".strip())


def type_code(dtype: Any) -> int:
    """ONNX's number for a dtype."""
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def declared(name: str, like: np.ndarray) -> Any:
    """The type of a value with any number of rows, and otherwise like this one."""
    return helper.make_tensor_value_info(name, type_code(like.dtype), [None, *like.shape[1:]])


class Graph:
    """Values are known by their names."""

    def __init__(self) -> None:
        self.inputs: list[Any] = []
        #: Zeros for each row, or an error in the runtime. The decision must depend on them.
        self.checks: list[Any] = []
        #: The models that were spliced in.
        self.spliced: list[Any] = []
        self._nodes: list[Any] = []
        self._constants: dict[str, Any] = {}
        self._made: dict[Hashable, Any] = {}
        self._numbers = count()

    def new_name(self) -> str:
        """A name that no column is likely to have."""
        return f"skcalib:{next(self._numbers)}"

    def once[T](self, key: Hashable, make: Callable[[], T]) -> T:
        """The result of the first `make` for this key."""
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]

    def constant(self, values: Any) -> str:
        """An array that the graph holds."""
        tensor = numpy_helper.from_array(np.asarray(values))
        tensor.name = f"skcalib:{sha256(tensor.SerializeToString()).hexdigest()[:16]}"
        self._constants[tensor.name] = tensor
        return tensor.name

    def node(self, kind: str, *inputs: Any, n_outputs: int = 1, **attributes: Any) -> Any:
        """The name of an operator's output, or the names. An input is a name or a constant."""
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        tensors = {k: v for k, v in attributes.items() if isinstance(v, np.ndarray)}
        attributes |= {key: numpy_helper.from_array(v) for key, v in tensors.items()}
        lists = {k: attributes.pop(k) for k, v in [*attributes.items()] if isinstance(v, list)}
        node = helper.make_node(kind, names, [], **attributes)
        for key, integers in lists.items():  # `make_node` would look at each one's type.
            node.attribute.add(name=key, type=onnx.AttributeProto.INTS, ints=integers)

        def add() -> Any:
            node.output.extend(self.new_name() for _ in range(n_outputs))
            self._nodes.append(node)
            return node.output[0] if n_outputs == 1 else list(node.output)

        return self.once(sha256(node.SerializeToString()).digest(), add)

    def splice(self, model: Any, inputs: Sequence[str]) -> list[str]:
        """Apply another model to these values. Returns the names of its outputs."""
        inner = onnx.compose.add_prefix_graph(model.graph, f"{self.new_name()}:")
        for name, own in zip(inputs, inner.input, strict=True):
            self._nodes.append(helper.make_node("Identity", [name], [own.name]))
        self.spliced.append(model)
        self._nodes += inner.node
        self._constants |= {each.name: each for each in inner.initializer}
        return [each.name for each in inner.output]

    @contextmanager
    def inside(self) -> Iterator[list[Any]]:
        """Collects the nodes of a subgraph, which may read every value outside it."""
        outer, made = self._nodes, dict(self._made)
        self._nodes = []
        try:
            yield self._nodes
        finally:
            self._nodes, self._made = outer, made

    def model(self, outputs: dict[str, tuple[str, np.ndarray]]) -> Any:
        """The model with these outputs, each given as a value's name and an example."""
        ends = [helper.make_node("Identity", [value], [n]) for n, (value, _) in outputs.items()]
        nodes, read = needed(self._nodes + ends, set(outputs))
        types = [declared(name, like) for name, (_, like) in outputs.items()]
        constants = [tensor for name, tensor in self._constants.items() if name in read]
        graph = helper.make_graph(nodes, "skcalib", self.inputs, types, constants)
        # skl2onnx's trees use an operator that version 5 has retired, though runtimes keep it.
        kinds = {(node.domain, node.op_type) for node in _at_any_depth(nodes)}
        versions = {domain: 1 for domain, _ in sorted(kinds)} | {"": OPSET}
        versions[ML] = 5 if (ML, "TreeEnsemble") in kinds else 4
        opsets = [helper.make_opsetid(*pair) for pair in versions.items()]
        oldest = helper.find_min_ir_version_for(opsets, ignore_unknown=True)
        functions = {f.name: f for each in self.spliced for f in each.functions}.values()
        return helper.make_model(
            graph, opset_imports=opsets, ir_version=oldest, functions=functions
        )


def needed(nodes: list[Any], outputs: set[str]) -> tuple[list[Any], set[str]]:
    """The nodes that these outputs depend on, and every name that those read."""
    kept, read = [], set(outputs)
    for node in reversed(nodes):
        if read.intersection(node.output):
            kept.append(node)
            read.update(name for each in _at_any_depth([node]) for name in each.input)
    return kept[::-1], read


def _at_any_depth(nodes: Sequence[Any]) -> Iterator[Any]:
    for node in nodes:
        yield node
        for attribute in node.attribute:
            yield from _at_any_depth(attribute.g.node)
