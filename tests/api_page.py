"""The page of the public Python API, from its signatures and docstrings."""

import ast
import inspect
from functools import cached_property
from importlib import import_module
from textwrap import dedent, fill

MODULES = ("npuc", "npuc.rules", "npuc.plugin", "npuc.backend")
INTRODUCTION = """\
# Python API

<!-- Written by `python tests/pages.py`. Edit the docstrings, not this page. -->

These are the public names. [Running models](running.md), [the optimizer](optimizer.md) and
[the quantizer](quantizer.md) show them in use."""
CONSTRUCTED = ("InferenceSession",)
"""The classes that users construct. Functions return the others, or their fields say how."""
WIDTH = 100


def tree(thing):
    """Signatures come from the source, where annotations still have their short names."""
    return ast.parse(dedent(inspect.getsource(thing))).body[0]


def signature(name, function, *, method=False, returns=True):
    node = tree(function)
    arguments = node.args
    positional = [*arguments.posonlyargs, *arguments.args]
    defaults = [None] * (len(positional) - len(arguments.defaults)) + arguments.defaults
    parts = list(map(parameter, positional, defaults))[method:]
    if arguments.vararg or arguments.kwonlyargs:
        parts.append(f"*{parameter(arguments.vararg) if arguments.vararg else ''}")
    parts += map(parameter, arguments.kwonlyargs, arguments.kw_defaults)
    if arguments.kwarg:
        parts.append(f"**{parameter(arguments.kwarg)}")
    result = f" -> {source(node.returns)}" if returns and node.returns else ""
    line = f"{name}({', '.join(parts)}){result}"
    if len(line) > WIDTH:
        line = "\n".join([f"{name}(", *(f"    {part}," for part in parts), f"){result}"])
    return f"```python\n{line}\n```"


def parameter(argument, default=None):
    annotation = f": {source(argument.annotation)}" if argument.annotation else ""
    return argument.arg + annotation + (f" = {ast.unparse(default)}" if default else "")


def source(annotation):
    is_quoted = isinstance(annotation, ast.Constant) and isinstance(annotation.value, str)
    return annotation.value if is_quoted else ast.unparse(annotation)


def doc(thing):
    return inspect.cleandoc(thing.__doc__ or "")


def attributes(cls):
    """A row for each field and property that `cls` itself declares."""
    body = tree(cls).body
    for node, following in zip(body, [*body[1:], None], strict=True):
        if isinstance(node, ast.AnnAssign):
            note = following.value.value if isinstance(following, ast.Expr) else ""
            yield node.target.id, source(node.annotation), note
    for name, member in vars(cls).items():
        if isinstance(member, property | cached_property):
            getter = member.fget if isinstance(member, property) else member.func
            yield name, source(tree(getter).returns), doc(getter)


def describe_class(name, cls):
    bases = [base for base in reversed(cls.__mro__) if base.__module__.startswith("npuc.")]
    rows = [
        " | ".join(cell.replace("|", "\\|") for cell in (f"`{a}`", f"`{t}`", " ".join(n.split())))
        for base in bases
        for a, t, n in attributes(base)
        if not a.startswith("_")
    ]
    written = {n.name for base in bases for n in tree(base).body if isinstance(n, ast.FunctionDef)}
    if "__init__" in written and name in CONSTRUCTED:
        yield signature(name, cls.__init__, method=True, returns=False)
    yield ast.get_docstring(tree(cls))
    if rows:
        yield "\n".join(
            ["| Attribute | Type | Note |", "|---|---|---|", *map("| {} |".format, rows)]
        )
    for member in sorted(member for member in written if not member.startswith("_")):
        method = inspect.getattr_static(cls, member)
        if inspect.isroutine(getattr(cls, member)) and not isinstance(method, cached_property):
            bound = not isinstance(method, staticmethod)
            yield signature(f"{name}.{member}", getattr(cls, member), method=bound)
            yield doc(getattr(cls, member))


def describe_module(module):
    if dialect := getattr(module, "DIALECT", None):
        return [f"The classes of [the `{dialect.name}` dialect](dialects/{dialect.name}.md)."]
    own = [
        f"`{name}`"
        for name, thing in sorted(vars(module).items())
        if not name.startswith("_") and getattr(thing, "__module__", "") == module.__name__
    ]
    return [doc(module), fill(f"It has {', '.join(own)}.", WIDTH)]


def describe(name, thing):
    if inspect.ismodule(thing):
        return describe_module(thing)
    if not getattr(thing, "__module__", "").startswith("npuc."):
        return [f"This is `{thing.__module__}.{thing.__name__}`."]
    if inspect.isclass(thing):
        return describe_class(name, thing)
    return [signature(name, thing, method=inspect.ismethod(thing)), doc(thing)]


def render():
    parts = [INTRODUCTION]
    for module in map(import_module, MODULES):
        parts += [f"## `{module.__name__}`", doc(module)]
        for name in module.__all__:
            parts += [f"### `{module.__name__}.{name}`", *describe(name, getattr(module, name))]
    return "\n\n".join(filter(None, parts)) + "\n"
