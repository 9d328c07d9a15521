"""The CPUs that a model can be built for, by their LLVM names."""

import re
from dataclasses import replace

from ...errors import Error
from .host import Cpu, host_cpu

# LLVM knows each name's features but has no call that tells them. These are the ones that the
# code generator asks about.
_SSE = frozenset({"sse2"})
_AVX2 = _SSE | {"avx", "avx2", "f16c"}
_AVX512 = _AVX2 | {"avx512f", "avx512bw", "avx512vl"}
_VBMI = _AVX512 | {"avx512vnni", "avx512vbmi"}
_NEON = frozenset({"neon"})
_DOT = _NEON | {"dotprod", "fullfp16"}
_I8MM = _DOT | {"fp16fml", "i8mm"}


def _each(features: frozenset[str], names: str) -> dict[str, frozenset[str]]:
    return dict.fromkeys(names.split(), features)


FEATURES = {
    "x86_64": {
        **_each(_SSE, "x86-64 x86-64-v2 goldmont tremont"),
        **_each(_AVX2, "x86-64-v3 haswell skylake znver1 znver2 znver3"),
        **_each(_AVX2 | {"avxvnni"}, "alderlake"),
        **_each(_AVX512, "x86-64-v4 skylake-avx512"),
        **_each(_AVX512 | {"avx512vnni"}, "cascadelake"),
        **_each(_VBMI, "icelake-server tigerlake znver4"),
        **_each(_VBMI | {"avxvnni"}, "sapphirerapids znver5"),
    },
    "aarch64": {
        **_each(_NEON, "generic cortex-a35 cortex-a53 cortex-a57 cortex-a72 cortex-a73"),
        **_each(
            _DOT,
            "cortex-a55 cortex-a75 cortex-a76 cortex-a77 cortex-a78 cortex-a78ae cortex-x1 "
            "neoverse-n1",
        ),
        **_each(_DOT | {"fp16fml"}, "apple-m1"),
        **_each(
            _I8MM,
            "cortex-a510 cortex-a520 cortex-a710 cortex-a715 cortex-a720 cortex-x2 cortex-x3 "
            "cortex-x4 neoverse-n2 neoverse-v1 neoverse-v2 neoverse-v3 apple-m2",
        ),
        **_each(_I8MM | {"sme", "sme2"}, "apple-m4 c1-pro c1-ultra"),
    },
}
_HELIUM = Cpu("thumbv8.1m.main-unknown-none-eabihf", "", frozenset({"mve"}))
_SINGLE = frozenset({"fp64"})  # Some M7 have an FPU for float64, and many do not.
MICROCONTROLLERS = {
    cpu.name: cpu
    for cpu in (
        Cpu("thumbv7em-unknown-none-eabihf", "cortex-m4", frozenset()),
        Cpu("thumbv7em-unknown-none-eabihf", "cortex-m7", frozenset(), _SINGLE),
        Cpu("thumbv8m.main-unknown-none-eabihf", "cortex-m33", frozenset()),
        replace(_HELIUM, name="cortex-m55"),
        replace(_HELIUM, name="cortex-m85"),
    )
}
_BASELINES = {"x86_64": "x86-64-v2", "aarch64": "generic"}
_TRIPLE = re.compile(rf"({'|'.join(FEATURES)})(-unknown|-pc)?-linux-(gnu|musl)")


def choose_cpu(triple: str | None, name: str | None, architecture: str | None = None) -> Cpu:
    """The architecture is the first that these tell: the arguments in order, then the host."""
    if name in MICROCONTROLLERS:
        return choose_microcontroller(triple, name)
    own = host_cpu().triple.partition("-")[0].replace("arm64", "aarch64")
    if triple is None:
        named = (kind for kind, cpus in FEATURES.items() if name in cpus)
        triple = f"{next(named, architecture or own)}-linux-gnu"
    if not (match := _TRIPLE.fullmatch(triple)):
        raise Error(f"--triple: choose x86_64-linux-gnu or aarch64-linux-gnu, not {triple!r}")
    kind, known = str(match[1]), FEATURES[match[1]]
    if name == "native":
        if kind != own:
            raise Error(f"--cpu native is this {own} machine, which does not run {triple}")
        return host_cpu()
    name = _BASELINES[kind] if name is None else name
    if name not in known:
        listed = ", ".join([*known, *MICROCONTROLLERS])
        raise Error(f"--cpu: unknown {kind} CPU {name!r}; choose from {listed}")
    # Boards and kernels often leave SVE off, and the kernels are written for NEON.
    unused = frozenset({"sve"} if kind == "aarch64" else ())
    return Cpu(triple, name, known[name], unused)


def choose_microcontroller(triple: str | None, name: str | None) -> Cpu:
    """By default the M4, whose code runs on all the others."""
    if triple is not None:
        raise Error("--triple is for Linux; for a Cortex-M, --cpu says all")
    if (cpu := MICROCONTROLLERS.get(name or "cortex-m4")) is None:
        raise Error(f"--cpu: {name!r} is none of {', '.join(MICROCONTROLLERS)}")
    return cpu
