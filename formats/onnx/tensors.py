"""ONNX's tensors and tensor types, as arrays and `Tensor`s."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import prod
from pathlib import Path
from stat import S_ISREG

import numpy as np
from onnx import SparseTensorProto, TensorProto, TensorShapeProto, TypeProto, helper, numpy_helper

from ...dialects.tensor_data import TensorData
from ...dialects.tensor_text import from_raw_bytes
from ...dialects.tensor_types import ELEMENT_TYPES, Dim, Tensor
from ...errors import Error
from ...inputs import note_input
from ...kernels.arrays import Array, DType, Ints
from ...kernels.extents import ceil_div, symbol
from ...limits import check_allocation
from .weights import stored_bits
from .wire import LIFTED


def element_type(code: int) -> DType:
    if code not in helper.get_all_tensor_dtypes():
        raise Error(f"element type {code} is not defined")
    dtype = helper.tensor_dtype_to_np_dtype(code)
    if dtype not in ELEMENT_TYPES:
        raise Error(f"element type {TensorProto.DataType.Name(code)} is not supported")
    return dtype


def tensor_type(proto: TypeProto) -> Tensor:
    if not proto.HasField("tensor_type"):
        raise Error(f"expected a tensor, got {proto.WhichOneof('value') or 'no type'}")
    declared = proto.tensor_type
    shape = tuple(map(_dim, declared.shape.dim)) if declared.HasField("shape") else None
    return Tensor(element_type(declared.elem_type), shape)


def _dim(proto: TensorShapeProto.Dimension) -> Dim:
    """Exporters write an unknown extent as -1 or "?"; two of those need not be equal."""
    if proto.HasField("dim_value"):
        return proto.dim_value if proto.dim_value >= 0 else None
    return None if proto.dim_param in ("", "?", "-1") else symbol(text(proto.dim_param))


def text(value: str | bytes) -> str:
    """A protobuf string, which arrives as bytes if it is not UTF-8."""
    return value if isinstance(value, str) else value.decode(errors="surrogateescape")


@dataclass(frozen=True)
class TensorReader:
    """Reads the tensors of one model, wherever their bytes are."""

    file: Path | None = None
    """The model's file, beside which its external data is."""
    lifted: Mapping[str, Array] = field(default_factory=dict[str, Array])
    _mapped: dict[Path, Array] = field(default_factory=dict[Path, Array], init=False)
    """One map for each file, since each map holds a file descriptor."""

    def read(self, proto: TensorProto | SparseTensorProto) -> TensorData:
        shape = tuple(proto.dims)
        if min(shape, default=0) < 0:
            raise Error(f"the shape {list(shape)} has a negative extent")
        if isinstance(proto, SparseTensorProto):
            return TensorData.of(self._densify(proto, shape))
        dtype = element_type(proto.data_type)
        raw = self._raw_bytes(proto)
        try:
            if raw is not None and stored_bits(dtype) >= 8:
                return TensorData.of(from_raw_bytes(raw, dtype, shape))
            if raw is not None:
                proto = TensorProto(data_type=proto.data_type, dims=shape, raw_data=raw.tobytes())
            return TensorData.of(numpy_helper.to_array(proto))
        except ValueError as error:
            raise Error(f"the data does not fit {Tensor(dtype, shape)}: {error}") from error

    def embed(self, proto: TensorProto) -> None:
        """Check the data of `proto`, and put it into the message if it is elsewhere."""
        if proto.data_type == TensorProto.STRING:
            if len(proto.string_data) != prod(proto.dims):
                raise Error(f"{len(proto.string_data)} strings do not fit {list(proto.dims)}")
            return
        self.read(proto)
        if proto.external_data and (raw := self._raw_bytes(proto)) is not None:
            proto.raw_data = raw.tobytes()
            proto.ClearField("external_data")
            proto.ClearField("data_location")

    def _densify(self, proto: SparseTensorProto, shape: Ints) -> Array:
        values, indices = self.read(proto.values).data, self.read(proto.indices).data
        check_allocation(shape, values.itemsize)
        try:
            dense = np.zeros(shape, values.dtype)
            if values.ndim != 1 or indices.shape[:1] != values.shape or (indices < 0).any():
                raise ValueError("each value needs one index that is not negative")
            flat = indices if indices.ndim == 1 else np.ravel_multi_index(tuple(indices.T), shape)
            dense.reshape(-1)[flat] = values
        except (ValueError, IndexError, TypeError, MemoryError) as error:
            raise Error(f"the sparse data does not fit {list(shape)}: {error}") from error
        return dense

    def _raw_bytes(self, proto: TensorProto) -> Array | None:
        entries = {entry.key: text(entry.value) for entry in proto.external_data}
        if entries.get(LIFTED) in self.lifted:
            return self.lifted[entries[LIFTED]]
        if proto.data_location == TensorProto.EXTERNAL:
            bits = prod(proto.dims) * stored_bits(element_type(proto.data_type))
            return self._map_external(entries, ceil_div(bits, 8))
        return np.frombuffer(proto.raw_data, np.uint8) if proto.HasField("raw_data") else None

    def _map_external(self, entries: Mapping[str, str], size: int) -> Array:
        """`size` is the tensor's, which stands in for a length that is left out or 0."""
        location = entries.get("location", "")
        if self.file is None:
            raise Error(f"its data is in {location!r}; load the model by its path")
        try:
            path = (self.file.parent / location).resolve()
            # A download cache links both files into one folder of blobs.
            folders = self.file.parent.resolve(), self.file.resolve().parent
            if Path(location).is_absolute() or not any(map(path.is_relative_to, folders)):
                raise Error(f"external data {location!r} is outside the model's folder")
            status = path.stat()
            if not S_ISREG(status.st_mode):
                raise Error(f"external data {location!r} is not a regular file")
            offset = int(entries.get("offset", 0))
            length = int(entries.get("length", 0)) or size
            if not 0 <= offset <= offset + length <= status.st_size:
                wanted = f"{length} bytes at offset {offset}"
                raise Error(f"external data {location!r} has {status.st_size} bytes, not {wanted}")
            if length == 0:
                return np.empty(0, np.uint8)
            if path not in self._mapped:
                note_input(path)
                self._mapped[path] = np.memmap(path, np.uint8, "r")
            return self._mapped[path][offset : offset + length]
        except (OSError, ValueError, OverflowError, RuntimeError) as error:
            raise Error(f"cannot read external data {location!r}: {error}") from error
