"""What `onnx.reference` lacks of the `ai.onnx.ml` operators."""

from typing import Any

from onnx import NodeProto, helper
from onnx.reference.op_run import OpRun

from ...kernels.arrays import Array

ML_DOMAIN = "ai.onnx.ml"


class ZipMap(OpRun):
    """A dict from label to score for each row."""

    op_domain = ML_DOMAIN

    def _run(self, *values: Any, **attributes: Any) -> tuple[Any]:
        scores: Array = values[0]
        given = vars(self)
        labels = given.get("classlabels_strings") or given["classlabels_int64s"]
        rows = scores.reshape(-1, scores.shape[-1]).tolist()
        return ([dict(zip(labels, row, strict=True)) for row in rows],)

    run = _run  # The inherited one refuses dicts.


def respell(node: NodeProto, takes_strings: bool) -> None:
    """Say the same with the attributes that the evaluator reads."""
    for attribute in node.attribute:  # It would overlook a tree's float64 values.
        attribute.name = attribute.name.removesuffix("_as_tensor")
    if node.op_type == "LabelEncoder":
        _pair_classes_with_positions(node, takes_strings)


def _pair_classes_with_positions(node: NodeProto, takes_strings: bool) -> None:
    """The first LabelEncoder has one list, and its input decides which way to look it up."""
    classes = next((a for a in node.attribute if a.name == "classes_strings"), None)
    if classes is None:
        return
    classes.name = "keys_strings" if takes_strings else "values_strings"
    other = "values_int64s" if takes_strings else "keys_int64s"
    node.attribute.append(helper.make_attribute(other, range(len(classes.strings))))
