"""A value in a graph that acts as an array, so that a model's own arithmetic writes its nodes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from skcalib.export.graph import Graph, refusal, type_code

_OPERATORS = {
    np.add: "Add",
    np.subtract: "Sub",
    np.multiply: "Mul",
    np.divide: "Div",
    np.power: "Pow",
    np.negative: "Neg",
    np.absolute: "Abs",
    np.sign: "Sign",
    np.sqrt: "Sqrt",
    np.exp: "Exp",
    np.log: "Log",
    np.tanh: "Tanh",
    np.maximum: "Max",
    np.minimum: "Min",
    np.matmul: "MatMul",
    np.equal: "Equal",
    np.less: "Less",
    np.greater: "Greater",
    np.isnan: "IsNaN",
    np.logical_not: "Not",
    np.bitwise_and: "BitwiseAnd",
    np.bitwise_xor: "BitwiseXor",
}
#: The numpy functions that are more than one operator; `functions.py` fills it in.
TRACED: dict[Any, Callable[..., Any]] = {}


class Tensor(NDArrayOperatorsMixin, Any):
    """`like` is an array of its dtype and shape, with one row standing for any number.

    It inherits from Any so that type checkers accept it where an array is expected.
    """

    def __init__(self, graph: Graph, name: str, like: np.ndarray) -> None:
        self.graph, self.name, self.like = graph, name, np.zeros_like(like)

    @property
    def dtype(self) -> np.dtype:
        return self.like.dtype

    @property
    def shape(self) -> tuple[Any, ...]:
        """The number of rows is not known."""
        return None, *self.like.shape[1:]

    @property
    def width(self) -> int:
        """The length of the last axis."""
        return self.like.shape[-1]

    def apply(self, kind: str, *inputs: Any, like: Any = None, **attributes: Any) -> Tensor:
        """An operator's output on these inputs. By default it is like this value."""
        names = (each.name if isinstance(each, Tensor) else each for each in inputs)
        name = self.graph.node(kind, *names, **attributes)
        return Tensor(self.graph, name, self.like if like is None else like)

    def astype(self, dtype: Any, copy: bool = True) -> Tensor:
        if self.dtype == dtype:
            return self.copy()
        return self.apply("Cast", self, to=type_code(dtype), like=self.like.astype(dtype))

    def view(self, dtype: Any) -> Tensor:
        return self.apply("BitCast", self, to=type_code(dtype), like=self.like.view(dtype))

    def copy(self) -> Tensor:
        return Tensor(self.graph, self.name, self.like)

    def reshape(self, *shape: int) -> Tensor:
        return self.apply("Reshape", self, shape, like=self.like.reshape(shape))

    def clip(self, low: float, high: float) -> Tensor:
        return self.apply("Clip", self, self.dtype.type(low), self.dtype.type(high))

    def cumsum(self, axis: int) -> Tensor:
        return self.apply("CumSum", self, axis)

    def sum(self, axis: int, keepdims: bool = False) -> Tensor:
        return self._reduced("ReduceSum", axis, keepdims)

    def mean(self, axis: int, keepdims: bool = False) -> Tensor:
        return self._reduced("ReduceMean", axis, keepdims)

    def min(self, axis: int, keepdims: bool = False) -> Tensor:
        return self._reduced("ReduceMin", axis, keepdims)

    def max(self, axis: int, keepdims: bool = False) -> Tensor:
        return self._reduced("ReduceMax", axis, keepdims)

    def argmin(self, axis: int) -> Tensor:
        return self.apply("ArgMin", self, axis=axis, keepdims=0, like=self.like.argmin(axis))

    def __getitem__(self, key: Any) -> Tensor:
        """Each axis takes a whole slice, None, or positions along that axis alone."""
        result, axis = self.copy(), 0
        for each in key if isinstance(key, tuple) else (key,):
            like = result.like[(*[slice(None)] * axis, each)]
            at = np.arange(result.like.shape[axis])[each] if each is not None else None
            if at is None:
                result = result.apply("Unsqueeze", result, [axis], like=like)
            elif at.ndim and at.size and (np.diff(at) == 1).all():
                if len(at) < result.like.shape[axis]:
                    result = result.apply("Slice", result, at[:1], at[-1:] + 1, [axis], like=like)
            else:
                result = result.apply("Gather", result, at, axis=axis, like=like)
            axis += at is None or at.ndim
        return result

    def __setitem__(self, key: tuple[slice, Any], values: Any) -> None:
        """Sets whole columns."""
        order = np.arange(self.width)
        if (columns := np.atleast_1d(order[key[1]])).size:
            new = (np.zeros_like(self[key]) + values).reshape(-1, len(columns))
            order[columns] = self.width + np.arange(len(columns))
            joined: Any = np.hstack([self, new])
            self.name = joined[:, order].name

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or ufunc not in _OPERATORS:
            return self.__array_function__(ufunc, (), inputs, {})
        examples = [each.like if isinstance(each, Tensor) else each for each in inputs]
        with np.errstate(all="ignore"):
            like = ufunc(*examples, dtype=options.get("dtype"))
        dtype = np.result_type(*examples) if like.dtype == bool else like.dtype
        return self.apply(_OPERATORS[ufunc], *(cast(each, dtype) for each in inputs), like=like)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function not in TRACED:
            raise refusal(f"numpy's {function.__name__}")
        return TRACED[function](*arguments, **options)

    def __bool__(self) -> bool:
        raise refusal("Code that branches on the rows")

    def _reduced(self, kind: str, axis: int, keepdims: bool) -> Tensor:
        like = self.like.max(axis, keepdims=True) if keepdims else self.like.max(axis)
        return self.apply(kind, self, [axis], keepdims=int(keepdims), like=like)


def cast(values: Any, dtype: Any) -> Any:
    """A tensor or a constant, in this dtype."""
    return values.astype(dtype) if isinstance(values, Tensor) else np.asarray(values, dtype)
