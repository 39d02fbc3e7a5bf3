"""From a function of tensors to a graph. The networks' own code is traced, so none of it is written twice."""

import logging
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import is_dataclass, replace
from pathlib import Path
from typing import Any

import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxscript.optimizer import optimize_ir
from torch import Tensor, nn

from replykit.graphs.graph import Graph
from replykit.layers.tracing import TRACING


def export(function: Callable[..., Any], probe: dict[str, Any], path: Path, fixed: tuple[str, ...] = ()) -> None:
    """`probe` holds the function's arguments, with a size of 2 or more wherever sizes vary.

    Tensors whose names begin with one of `fixed` are constants: the graph neither takes nor gives them.
    """
    inputs = {name: tensor for name, tensor in _leaves(probe) if not name.startswith(fixed)}
    outputs: list[str] = []

    class Flat(nn.Module):
        def forward(self, tensors: list[Tensor]) -> list[Tensor]:
            result = function(**_refilled(probe, dict(zip(inputs, tensors, strict=True))))
            found = {name: tensor for name, tensor in _leaves(result) if not name.startswith(fixed)}
            outputs[:] = found
            return [tensor.clone() for tensor in found.values()]

    tensors = [tensor.clone() for tensor in inputs.values()]
    shapes = [{axis: torch.export.Dim.AUTO for axis, size in enumerate(one.shape) if size > 1} for one in tensors]
    with torch.no_grad():
        Flat()(tensors)
    with _tracing(), torch.no_grad():
        path.parent.mkdir(parents=True, exist_ok=True)
        program = torch.onnx.export(
            Flat().eval(),
            (tensors,),
            input_names=list(inputs),
            output_names=[f"={name}" for name in outputs],
            dynamic_shapes=(shapes,),
            verbose=False,
        )
        assert program
        _save(program, path)
    Graph(path)({name: tensor.numpy() for name, tensor in zip(inputs, tensors, strict=True)})  # or it raises


def _save(program: torch.onnx.ONNXProgram, path: Path) -> None:
    # Only weights that are plain constants get quantised, and the exporter leaves the large ones to be worked out.
    optimize_ir(program.model, input_size_limit=sys.maxsize, output_size_limit=sys.maxsize)
    for node in program.model.graph:
        node.metadata_props.clear()  # tracebacks, with this machine's paths
    inputs = program.model.graph.inputs
    for unread in [one for one in inputs if not one.uses()]:
        inputs.remove(unread)
    # `reduce_range` leaves the weights 7 bits, as AVX2's sums of products overflow with 8.
    kinds = ["MatMul", "LSTM"]
    quantize_dynamic(program.model_proto, path, kinds, per_channel=True, reduce_range=True, weight_type=QuantType.QInt8)


def _leaves(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """The tensors within dataclasses, dictionaries and sequences, named as in `batch.context.ids`."""
    if is_dataclass(value):
        value = {field: getattr(value, field) for field in value.__dataclass_fields__}
    elif isinstance(value, list | tuple):
        value = dict(enumerate(value))
    if not isinstance(value, dict):
        yield name, value
        return
    for key, part in value.items():
        yield from _leaves(part, f"{name}.{key}" if name else str(key))


def _refilled(value: Any, tensors: dict[str, Tensor], name: str = "") -> Any:
    """`value` with its named leaves replaced."""

    def part(key: object, own: Any) -> Any:
        return _refilled(own, tensors, f"{name}.{key}" if name else str(key))

    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{key: part(key, getattr(value, key)) for key in value.__dataclass_fields__})
    if isinstance(value, dict):
        return {key: part(key, own) for key, own in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(part(at, own) for at, own in enumerate(value))
    return tensors.get(name, value)


@contextmanager
def _tracing() -> Iterator[None]:
    """And quietly: the exporter and the quantiser give advice that a user cannot act on."""
    before, handler, token = logging.root.manager.disable, logging.NullHandler(), TRACING.set(True)
    logging.disable(logging.WARNING)
    logging.root.addHandler(handler)  # with none, the quantiser's first message would configure logging for good
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.root.removeHandler(handler)
        logging.disable(before)
        TRACING.reset(token)
