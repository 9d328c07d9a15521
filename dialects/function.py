"""A model in the IR: one `func.func` whose arguments and results carry the model's names."""

from collections.abc import Mapping, Sequence

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, FunctionType, ModuleOp, StringAttr
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Attribute, Block, Region

from ..errors import Error
from .names import escape, unescape
from .tensor_data import TensorData
from .tensor_types import Value

_NAME, _DEFAULT = "nn.name", "nn.default"


def make_function(
    body: Block,
    results: Sequence[Value],
    inputs: Sequence[str],
    outputs: Sequence[str],
    defaults: Mapping[str, TensorData] | None = None,
) -> FuncOp:
    """End `body` by returning `results`. An input in `defaults` need not be fed."""

    def attributes(name: str, default: TensorData | None = None) -> DictionaryAttr:
        entries: dict[str, Attribute] = {_NAME: StringAttr(escape(name))}
        return DictionaryAttr(entries if default is None else entries | {_DEFAULT: default})

    body.add_op(ReturnOp(*results))
    return FuncOp(
        "main",
        (body.arg_types, [value.type for value in results]),
        Region(body),
        arg_attrs=ArrayAttr([attributes(name, (defaults or {}).get(name)) for name in inputs]),
        res_attrs=ArrayAttr([attributes(name) for name in outputs]),
    )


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


def update_signature(function: FuncOp) -> None:
    """Make the function's type follow its arguments and returned values."""
    results = [value.type for value in returned(function)]
    function.function_type = FunctionType.from_lists(function.body.block.arg_types, results)


def input_names(function: FuncOp) -> list[str]:
    return _names(function.arg_attrs, len(function.args), "input")


def output_names(function: FuncOp) -> list[str]:
    return _names(function.res_attrs, len(returned(function)), "output")


def input_defaults(function: FuncOp) -> dict[str, TensorData]:
    entries = zip(input_names(function), function.arg_attrs or (), strict=False)
    found = {name: attrs.data.get(_DEFAULT) for name, attrs in entries}
    return {name: data for name, data in found.items() if isinstance(data, TensorData)}


def _names(attrs: ArrayAttr[DictionaryAttr] | None, count: int, stem: str) -> list[str]:
    """Hand-written IR may leave names out; those become `input0`, `output0` and so on."""
    given = dict(enumerate(entry.data.get(_NAME) for entry in attrs or ()))
    return [
        unescape(name.data) if isinstance(name := given.get(i), StringAttr) else f"{stem}{i}"
        for i in range(count)
    ]
