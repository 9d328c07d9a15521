"""Which inputs of a model are its state, and the graph that keeps them in place."""

import json
from collections.abc import Iterator, Mapping, Sequence

from xdsl.dialects.builtin import DictionaryAttr, StringAttr
from xdsl.dialects.func import FuncOp

from ..dialects.function import input_defaults, input_names, main_function, output_names, returned
from ..dialects.loop import is_lowered
from ..dialects.names import escape
from ..dialects.tensor_types import UNKNOWN, Tensor
from ..errors import Error, blaming
from ..formats.onnx.attributes import ATTRIBUTE_NAMES
from ..rewrites.state import Names, keep_in_place
from .describe import declared_type
from .graph import Graph
from .state import SLOTS, Slot

_SPELLINGS = [("past_key_values", "present"), ("past", "present")]


def make_stateful(graph: Graph, pairs: Mapping[str, str] | None) -> None:
    """The slots go into the graph's metadata, which a cached program has too."""
    function = main_function(graph.module)
    with blaming("state"):
        pairs = dict(_usual_pairs(function)) if pairs is None else pairs
        _check_pairs(function, pairs)
    capacity = _unused("capacity", input_names(function))
    slots = [_slot(function, past, pairs, capacity) for past in pairs]
    table = DictionaryAttr({SLOTS: StringAttr(escape(json.dumps(slots)))})
    graph.module.attributes[ATTRIBUTE_NAMES["metadata_props"]] = table


def _usual_pairs(function: FuncOp) -> Iterator[tuple[str, str]]:
    outputs = output_names(function)
    for name in input_names(function):
        for past, present in _SPELLINGS:
            if past in name and name.replace(past, present) in outputs:
                yield name, name.replace(past, present)
                break


def _check_pairs(function: FuncOp, pairs: Mapping[str, str]) -> None:
    inputs = dict(zip(input_names(function), function.args, strict=True))
    outputs = dict(zip(output_names(function), returned(function), strict=True))
    if not pairs:
        raise Error(
            'no input is paired with an output, as "past" would be with "present"; '
            f"the inputs are {list(inputs)} and the outputs {list(outputs)}"
        )
    for past, present in pairs.items():
        if past not in inputs:
            raise Error(f"the model has no input {past!r}; its inputs are {list(inputs)}")
        if present not in outputs:
            raise Error(f"the model has no output {present!r}; its outputs are {list(outputs)}")
        taken, given = declared_type(inputs[past]), declared_type(outputs[present])
        if taken.dtype == UNKNOWN:
            raise Error(f"input {past!r} is not a tensor of numbers")
        if not taken.compatible(
            Tensor(taken.dtype, given.shape) if given.dtype == UNKNOWN else given
        ):
            raise Error(
                f"output {present!r} is {given}, which input {past!r} ({taken}) cannot take"
            )


def _slot(function: FuncOp, past: str, pairs: Mapping[str, str], capacity: str) -> Slot:
    present = pairs[past]
    inputs, outputs = input_names(function), output_names(function)
    is_alone = [*pairs.values()].count(present) == outputs.count(present) == 1
    if is_lowered(function) or past in input_defaults(function) or not is_alone:
        return Slot(past, present)
    names = Names(
        _unused(f"{past}.length", inputs), capacity, _unused(f"{present}.places", outputs)
    )
    state = function.args[inputs.index(past)]
    if (growth := keep_in_place(function, state, outputs.index(present), names)) is None:
        return Slot(past, present)
    places = names.places if growth.is_ragged else ""
    return Slot(past, present, names.length, capacity, places, growth.axis, growth.stored_axis)


def _unused(name: str, names: Sequence[str]) -> str:
    return _unused(f"{name}_", names) if name in names else name
