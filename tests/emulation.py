"""Runs the schedules and code of any named CPU on this one, its intrinsics spelled in plain IR.

A new intrinsic needs one entry in `SPELLINGS`. `pytest --emulate CPU` runs any tests this way.
"""

import re
from contextlib import contextmanager
from functools import partial, reduce
from tempfile import TemporaryDirectory

import pytest
from npuc.engines.native import instructions
from npuc.engines.native.cpus import choose_cpu
from npuc.engines.native.host import host_cpu
from npuc.engines.native.instructions import InstructionSet, instruction_set
from npuc.engines.native.llvm import WORD, ir, lanes_of


def sums_of_products(code, result, a, b, *, unsigned=False):
    """In 32 bits, one for each lane of `result`. Only `a` can be unsigned."""
    builder, count = code.builder, lanes_of(a)
    wide, run = ir.VectorType(WORD, count), count // result.count
    extend = builder.zext if unsigned else builder.sext
    products = builder.mul(extend(a, wide), builder.sext(b, wide))
    return reduce(builder.add, [code.shuffle(products, range(i, count, run)) for i in range(run)])


def added_products(code, result, total, a, b, *, unsigned=False):
    return code.builder.add(total, sums_of_products(code, result, a, b, unsigned=unsigned))


def saturated_products(code, result, a, b):
    sums = sums_of_products(code, result, a, b, unsigned=True)
    for name, bound in ("smax", -32768), ("smin", 32767):
        sums = code.intrinsic(name, sums, code.splat(WORD(bound), result.count))
    return code.builder.trunc(sums, result)


def shuffled_bytes(code, result, table, index):
    """Within each 16 bytes; a negative index gives 0."""
    builder, lanes = code.builder, range(result.count)
    places = builder.or_(builder.and_(index, result(15)), result([i & ~15 for i in lanes]))
    found = code.per_lane(
        len(lanes), lambda i: builder.extract_element(table, code.lane(places, i))
    )
    return builder.select(builder.icmp_signed("<", index, result(None)), result(None), found)


def permuted_bytes(code, result, low, index, high):
    builder, table = code.builder, code.shuffle(low, range(128), high)
    places = builder.zext(builder.and_(index, result(127)), ir.VectorType(WORD, 64))
    return code.per_lane(64, lambda i: builder.extract_element(table, code.lane(places, i)))


def with_signs(code, result, x, signs):
    builder, zero = code.builder, result(None)
    kept = builder.select(builder.icmp_signed("==", signs, zero), zero, x)
    return builder.select(builder.icmp_signed("<", signs, zero), builder.neg(x), kept)


def nearest_integers(code, result, x):
    """What int32 does not hold gives its lowest value."""
    builder = code.builder
    fits = builder.fcmp_ordered("<", code.intrinsic("fabs", x), x.type(2.0**31))
    return builder.select(fits, builder.fptosi(code.intrinsic("rint", x), result), result(-(2**31)))


def added_matrix_product(code, result, total, a, b):
    rows = code.shuffle(a, [*range(8)] * 2 + [*range(8, 16)] * 2)
    return added_products(code, result, total, rows, code.shuffle(b, [*range(16)] * 2))


def added_halves(code, result, total, a, b):
    factors = [code.builder.fpext(code.shuffle(x, range(4)), result) for x in (a, b)]
    return code.intrinsic("fmuladd", *factors, total)


SPELLINGS = {
    r"pmadd\.wd|pmaddw\.d": sums_of_products,
    r"pmadd\.ub\.sw|pmaddubs\.w": saturated_products,
    r"vpdpwssd|sdot": added_products,
    r"vpdpbusd": partial(added_products, unsigned=True),
    r"pshuf\.b": shuffled_bytes,
    r"vpermi2var\.qi": permuted_bytes,
    r"psign\.b": with_signs,
    r"cvt\.ps2dq": nearest_integers,
    r"smmla": added_matrix_product,
    r"fmlal": added_halves,
}


def spelled(code, name, result, *args):
    found = [how for pattern, how in SPELLINGS.items() if re.search(rf"\.({pattern})(\.|$)", name)]
    assert len(found) == 1, f"{name} needs one entry in SPELLINGS"
    return found[0](code, result, *args)


class Emulated:
    """Goes before an instruction set's class."""

    pause = InstructionSet.pause
    opaque = InstructionSet.opaque

    def __init__(self, cpu):
        super().__init__(cpu)
        self.sme2 = False  # Only QEMU runs its code.
        self.called = {}
        """The types of each intrinsic's result and arguments."""

    def call(self, code, name, result, *args):
        self.called[name] = result, *(arg.type for arg in args)
        return spelled(code, name, result, *args)


@contextmanager
def emulating(name):
    """Within it, the host has that CPU's instruction set, which is yielded."""
    cpu = choose_cpu(None, name)
    classes, own = instructions._BY_ARCHITECTURE, host_cpu().triple.partition("-")[0]
    real = classes.get(own, InstructionSet)
    isa = type(name, (Emulated, type(instruction_set(cpu))), {})(cpu)
    with pytest.MonkeyPatch.context() as patch, TemporaryDirectory() as cache:
        patch.setenv("NPUC_CACHE_DIR", cache)  # Programs are kept under the real CPU's name.
        patch.setitem(classes, own, lambda asked: isa if asked == host_cpu() else real(asked))
        instruction_set.cache_clear()
        try:
            yield isa
        finally:
            instruction_set.cache_clear()
