"""A page for each dialect, from its op classes and the examples in `data/op_examples/`."""

import ast
import inspect
import re
import sys
from dataclasses import MISSING
from functools import cache
from importlib import import_module
from itertools import pairwise
from operator import attrgetter
from pathlib import Path

import numpy as np
from npuc.dialects.definition import FieldOp
from npuc.dialects.loop import Computation, Schedule
from npuc.dialects.properties import Strings
from npuc.dialects.tensor_data import TensorData
from npuc.dialects.tensor_op import TensorOp
from npuc.kernels.arrays import DType, Ints
from npuc.kernels.extents import Extent, Extents

EXAMPLES = Path(__file__).parent / "data" / "op_examples"

INTRODUCTIONS = {
    "nn": """\
`nn` holds a model's ops on whole tensors, as import gives them and graph rules rewrite them.""",
    "quant": """\
`quant` holds quantization. It has the quantized operators that models come with, and the `quantize`
and `dequantize` ops that rules turn them into. It also has the integer ops that lowering makes of
those. It is not [MLIR's dialect of that name](../mlir.md#two-dialects-are-called-quant).""",
    "npu": """\
`npu` holds what a target runs as one kernel: a core computation, and an epilogue that runs on each
accumulator before it is stored.""",
    "loop": """\
`loop` holds buffers, loops over tiles, and the tile ops that both engines run. The verifier checks
each op as listed here, and also
[the function as a whole](../loop.md#what-the-verifier-guarantees).""",
}
KEY = """\
In the syntax, `[...]` marks an optional part. If you leave out an operand but give a later one,
write `_` in its place.

The *checks* are the messages with which the verifier refuses an op. In them, `…` stands for the
values at fault. The verifier also checks an op's result types against those that it infers. An op
that is defined by other ops must pass their checks too. The tests parse and verify every example.
"""
KINDS = {
    bool: "boolean",
    int: "integer",
    float: "float",
    str: "string",
    Ints: "integers",
    tuple[float, ...]: "floats",
    Strings: "strings",
    Extent: "extent",
    Extents: "extents",
    DType: "element type",
    TensorData: "tensor",
    Schedule: "[schedule](../loop.md#edit-a-schedule)",
}
OWN_SYNTAX = {
    "nn.constant": "<VALUES : TYPE>",
    "loop.constant": "<VALUES : TYPE>",
    "loop.alloc": "[at OFFSET] : TYPE",
    "loop.view": "%buffer[OFFSET + %counter * STEP + ...] : TYPE",
    "loop.for": "(%counter, ...) in [EXTENT, ...] { ... }",
    "loop.parallel": "(%counter, ...) in [EXTENT, ...] { ... }",
}


def ops_of(dialect):
    return sorted(
        import_module(f"npuc.dialects.{dialect}").DIALECT.operations, key=attrgetter("name")
    )


@cache
def examples(dialect):
    """The text of each function in the dialect's file, by the name of the op that it shows."""
    text = (EXAMPLES / f"{dialect}.mlir").read_text(encoding="utf-8")
    return {m[1]: m[0] for m in re.finditer(r"^func\.func @([\w.]+).*?^}$", text, re.S | re.M)}


def syntax(cls):
    if cls.name in OWN_SYNTAX:
        return f"{cls.name} {OWN_SYNTAX[cls.name]}"
    properties = [optional(f, f"{f.name} = ...") for f in cls.property_fields]
    types = [": (TYPES) -> TYPES"] if cls.print is FieldOp.print else []
    regions = [f"{f.name} {{ ... }}" for f in cls.region_fields]
    return " ".join(filter(None, [cls.name, operands(cls), *properties, *types, *regions]))


def operands(cls):
    def listed(fields):
        return ", ".join(optional(f, f"%{f.name}{'...' * f.is_variadic}") for f in fields)

    if not issubclass(cls, Computation):
        return listed(cls.operand_fields)
    if cls.operand_fields[0].is_variadic:
        return "ins(%input...) outs(%output...)"
    out, *rest = cls.operand_fields
    extras = " [extras(%extra...)]" if rest[-1].is_variadic else ""
    return f"ins({listed(f for f in rest if not f.is_variadic)}) outs(%{out.name}){extras}"


def optional(field, text):
    return text if field.default is MISSING else f"[{text}]"


def default_of(field):
    value = field.default
    if value is MISSING or value is None or isinstance(value, Schedule):
        return ""
    if isinstance(value, bool | np.dtype):
        return f"`{str(value).lower()}`"
    return f"`{list(value) if isinstance(value, tuple) else value!r}`".replace("'", '"')


@cache
def definitions(module):
    """The syntax trees of a module's functions and classes, by name."""
    tree = ast.parse(inspect.getsource(sys.modules[module]))
    return {n.name: n for n in tree.body if isinstance(n, ast.FunctionDef | ast.ClassDef)}


def members(cls):
    """Each statement in the bodies of `cls` and its bases, the nearest first, with its module."""
    for base in cls.__mro__:
        if issubclass(base, FieldOp) and base not in (FieldOp, TensorOp):
            for statement in definitions(base.__module__)[base.__name__].body:
                yield base.__module__, statement


def field_notes(cls):
    """The string that follows a field."""
    body = [statement for _, statement in members(cls)]
    return {
        field.target.id: " ".join(note.value.value.split())
        for field, note in reversed(list(pairwise(body)))
        if isinstance(field, ast.AnnAssign)
        and isinstance(note, ast.Expr)
        and note.lineno == field.end_lineno + 1
    }


def field_table(cls):
    notes = field_notes(cls)
    rows = [
        f"| `{f.name}` | {kind_of(f)} | {default_of(f)} | {notes.get(f.name, '')} |"
        for f in cls.fields.values()
        if f in cls.property_fields or f.name in notes
    ]
    return "\n".join(["| Field | Kind | Default | Note |", "|---" * 4 + "|", *rows]) if rows else ""


def kind_of(field):
    if field.is_operand:
        return "operands" if field.is_variadic else "operand"
    return KINDS.get(field.type, "region")


def checks(cls):
    """The message of each `check` that verifying reaches, through methods and helpers."""
    methods = [(module, s) for module, s in members(cls) if isinstance(s, ast.FunctionDef)]

    def named(name):
        """The nearest method of that name, and those that it extends."""
        for module, method in methods:
            if method.name == name:
                yield module, method
                if "super" not in (getattr(node, "id", "") for node in nodes_in(method)):
                    return

    reached = [*named("infer"), *named("result_attributes"), *named("check_results")]
    messages = []
    for module, function in reached:  # It grows as it is read.
        for node in nodes_in(function):
            match node:
                case ast.Call(ast.Name("check"), [_, message]):
                    messages.append(wording(message))
                case ast.Call(ast.Name(name)):
                    reached += [found for found in helper(module, name) if found not in reached]
                case ast.Attribute(ast.Name("self"), name) if name != "compute":
                    reached += [found for found in named(name) if found not in reached]
    return [message for message in dict.fromkeys(messages) if is_telling(message)]


def is_telling(message):
    """Some are nearly all values, and say nothing without them."""
    return len(re.findall(r"\w+", message)) > max(message.count("…"), 1)


@cache
def nodes_in(function):
    return list(ast.walk(function))


def helper(module, name):
    function = vars(sys.modules[module]).get(name)
    if inspect.isfunction(function) and function.__module__.startswith("npuc.dialects"):
        yield function.__module__, definitions(function.__module__)[function.__name__]


def wording(message):
    parts = message.values if isinstance(message, ast.JoinedStr) else [message]
    return "".join(part.value if isinstance(part, ast.Constant) else "…" for part in parts)


def section(cls, dialect):
    example = examples(dialect).get(cls.name)
    assert example, f"add a function @{cls.name} to tests/data/op_examples/{dialect}.mlir"
    messages = "; ".join(f"“{message}”" for message in checks(cls))
    return [
        f"## `{cls.name}`",
        inspect.cleandoc(cls.__doc__ or ""),
        f"- Syntax: `{syntax(cls)}`"
        + (f"\n- ONNX: `{cls.onnx}`" if cls.onnx else "")
        + (f"\n- Checks: {messages}" if messages else ""),
        field_table(cls),
        f"```mlir\n{example}\n```",
    ]


def render(dialect):
    ops = ops_of(dialect)
    parts = [
        f"# The `{dialect}` dialect",
        "<!-- Written by `python tests/pages.py`. Edit the op classes, not this page. -->",
        INTRODUCTIONS[dialect],
        KEY.strip(),
        ",\n".join(f"[{cls.name.partition('.')[2]}](#{cls.name.replace('.', '')})" for cls in ops),
        *(part for cls in ops for part in section(cls, dialect)),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"
