"""A model in the IR: one `func.func` whose arguments and results carry the model's names."""

from collections.abc import Mapping, Sequence

from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    FunctionType,
    MemRefType,
    ModuleOp,
    StringAttr,
)
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Attribute, Block, BlockArgument, OpResult, Region
from xdsl.utils.hints import isa

from ..errors import Error, blaming
from ..kernels.extents import Extent, Extents
from .attributes import Argument, Result, check_all_prefixed, check_prefixed, declare
from .names import escape, unescape
from .properties import CODECS
from .tensor_data import TensorData
from .tensor_types import Tensor, Value, to_attribute, type_of

_NAME = declare("nn.name", str, on=(Argument, Result))
_DEFAULT = declare("nn.default", TensorData, on=Argument)
_ASSUMED_ZERO = declare("nn.assumed_zero", Extents, on=FuncOp)


def make_function(
    body: Block,
    results: Sequence[Value],
    inputs: Sequence[str],
    outputs: Sequence[str],
    defaults: Mapping[str, TensorData] | None = None,
) -> FuncOp:
    """End `body` by returning `results`. An input in `defaults` need not be fed."""
    body.add_op(ReturnOp(*results))
    return FuncOp(
        "main",
        (body.arg_types, [value.type for value in results]),
        Region(body),
        arg_attrs=ArrayAttr([_attributes(name, (defaults or {}).get(name)) for name in inputs]),
        res_attrs=ArrayAttr([_attributes(name) for name in outputs]),
    )


def _attributes(name: str, default: TensorData | None = None) -> DictionaryAttr:
    entries: dict[str, Attribute] = {_NAME: StringAttr(escape(name))}
    return DictionaryAttr(entries if default is None else entries | {_DEFAULT: default})


def functions(module: ModuleOp) -> list[FuncOp]:
    return [op for op in module.ops if isinstance(op, FuncOp) and not op.is_declaration]


def main_function(module: ModuleOp) -> FuncOp:
    found = functions(module)
    if len(found) != 1:
        raise Error(f"a model is a module with one function; this one has {len(found)}")
    return found[0]


def returned(function: FuncOp) -> Sequence[Value]:
    terminator = function.body.block.last_op
    return () if terminator is None else tuple(terminator.operands)


def assumed_zero(function: FuncOp) -> Extents:
    """The function holds only where each of these is 0."""
    stated = function.attributes.get(_ASSUMED_ZERO)
    return () if stated is None else CODECS[Extents].decode(stated)


def set_assumed_zero(function: FuncOp, extents: Sequence[Extent]) -> None:
    function.attributes.pop(_ASSUMED_ZERO, None)
    if distinct := tuple(dict.fromkeys(extent for extent in extents if extent != 0)):
        function.attributes[_ASSUMED_ZERO] = CODECS[Extents].encode(distinct)


def update_signature(function: FuncOp) -> None:
    """Make the function's type follow its arguments and returned values."""
    results = [value.type for value in returned(function)]
    function.function_type = FunctionType.from_lists(function.body.block.arg_types, results)


def input_names(function: FuncOp) -> list[str]:
    return _names(function.arg_attrs, len(function.args), "input")


def output_names(function: FuncOp) -> list[str]:
    return _names(function.res_attrs, len(returned(function)), "output")


def set_output_names(function: FuncOp, names: Sequence[str]) -> None:
    function.res_attrs = ArrayAttr([_attributes(name) for name in names])


def add_input(function: FuncOp, name: str, type: Tensor) -> BlockArgument:
    stated = function.arg_attrs or [DictionaryAttr({})] * len(function.args)
    function.arg_attrs = ArrayAttr([*stated, _attributes(name)])
    argument = function.body.block.insert_arg(to_attribute(type), len(function.args))
    update_signature(function)
    return argument


def add_output(function: FuncOp, name: str, value: Value) -> None:
    names, end = output_names(function), function.body.block.last_op
    assert end is not None
    end.operands = [*end.operands, value]
    set_output_names(function, [*names, name])
    update_signature(function)


def remove_inputs(function: FuncOp, unused: Sequence[BlockArgument]) -> None:
    """The other inputs keep their names, even those that come from their positions."""
    stated = function.arg_attrs or [DictionaryAttr({})] * len(function.args)
    entries = zip(function.args, input_names(function), stated, strict=True)
    function.arg_attrs = ArrayAttr(
        DictionaryAttr({**_attributes(name).data, **attrs.data})
        for argument, name, attrs in entries
        if argument not in unused
    )
    for argument in unused:
        function.body.block.erase_arg(argument)
    update_signature(function)


def input_defaults(function: FuncOp) -> dict[str, TensorData]:
    entries = zip(input_names(function), function.arg_attrs or (), strict=False)
    found = {name: attrs.data.get(_DEFAULT) for name, attrs in entries}
    return {name: data for name, data in found.items() if isinstance(data, TensorData)}


def next_state(name: str) -> str:
    """The output that holds what the input `name` is to be in the next call."""
    return f"{name}.next"


def initial_states(function: FuncOp) -> dict[str, TensorData]:
    """Those defaults that hold only for the first call."""
    outputs = output_names(function)
    return {name: x for name, x in input_defaults(function).items() if next_state(name) in outputs}


def check_signature(function: FuncOp) -> None:
    """Refuse what the functions above would drop, or could not tell apart."""
    if function.is_declaration:
        return
    _check_entries(function.arg_attrs, len(function.args), Argument, "input")
    _check_entries(function.res_attrs, len(function.function_type.outputs), Result, "output")
    if len(function.body.blocks) > 1:  # Not a model, but xDSL's passes take it.
        return
    inputs = _by_name(input_names(function), function.args, "inputs")
    _by_name(output_names(function), returned(function), "outputs")
    for name, default in input_defaults(function).items():
        if not default.type.compatible(type_of(inputs[name])):
            raise Error(f"input {name!r} is {type_of(inputs[name])}; its default is {default.type}")


def _check_entries(
    attrs: ArrayAttr[DictionaryAttr] | None, count: int, holder: type, stem: str
) -> None:
    if attrs is not None and len(attrs) != count:
        raise Error(f"it has {count} {stem}s, but attributes for {len(attrs)}")
    for position, entry in enumerate(attrs or ()):
        with blaming(f"{stem} {position}"):
            check_all_prefixed(entry.data)
            check_prefixed(entry.data, holder)


def _by_name(names: Sequence[str], values: Sequence[Value], what: str) -> dict[str, Value]:
    """ONNX lets a model list one output twice. Lowering then gives each a buffer of its own."""
    named: dict[str, Value] = {}
    for name, value in zip(names, values, strict=True):
        first = named.setdefault(name, value)
        twin_buffer = isinstance(value, OpResult) and isa(value.type, MemRefType)
        if first is not value and not twin_buffer:
            raise Error(f"two {what} are named {name!r}")
    return named


def stated_name(attrs: DictionaryAttr) -> str | None:
    """The name among the attributes of an input or an output."""
    name = attrs.data.get(_NAME)
    return unescape(name.data) if isinstance(name, StringAttr) else None


def _names(attrs: ArrayAttr[DictionaryAttr] | None, count: int, stem: str) -> list[str]:
    """Hand-written IR may leave names out; those become `input0`, `output0` and so on."""
    given = dict(enumerate(map(stated_name, attrs or ())))
    return [f"{stem}{i}" if (name := given.get(i)) is None else name for i in range(count)]
