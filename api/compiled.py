"""All that compiling gives, as plain data that can be stored."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from ..engines.runner import Runner
from ..kernels.arrays import DType
from .feeds import Signature


class TensorInfo(NamedTuple):
    dtype: DType
    """Void for strings, sequences and whatever else only foreign ops read."""
    shape: tuple[int | str | None, ...] | None
    """An open dim has its name, if it has one. None stands for an unknown rank."""


@dataclass(frozen=True)
class Metadata:
    """What a model says about itself."""

    producer_name: str = ""
    graph_name: str = ""
    graph_description: str = ""
    domain: str = ""
    description: str = ""
    version: int = 0
    properties: dict[str, str] = field(default_factory=dict[str, str])


class Description(NamedTuple):
    inputs: dict[str, TensorInfo]
    outputs: dict[str, TensorInfo]
    metadata: Metadata


class Compiled(NamedTuple):
    signature: Signature
    description: Description
    runner: Runner
    applied: Counter[str]
