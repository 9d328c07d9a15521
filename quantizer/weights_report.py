"""What compressing weights for data cost, in the form of the other schemes' report."""

from xdsl.dialects.builtin import ModuleOp

from ..dialects import quant
from ..dialects.function import main_function
from ..dialects.names import node_names
from ..dialects.quant.notes import FITTED, MEASURED
from ..dialects.tensor_types import dtype
from .metrics import Scorer
from .report import LayerReport, QuantizationReport, report_of
from .weight_only import compressed_weights

NOT_FITTED = "rounded to nearest: the data showed no gain from fitting"


def weights_report(
    module: ModuleOp, scheme: str, target: str, scorer: Scorer | None
) -> QuantizationReport | None:
    """Its layers are the compressed weights. None if `compress-weights` had no data."""
    function = main_function(module)
    if MEASURED.get(function) is None:
        return None
    layers = [_weight_report(op, snr_db) for op, snr_db in compressed_weights(module).items()]
    scores = scorer.scores_of_finished(function) if scorer else ()
    report = report_of(function, scheme, target, scores=scores)
    report.update(layers=layers, modules=0)
    return report


def _weight_report(op: quant.Dequantize, snr_db: float) -> LayerReport:
    return LayerReport(
        nodes=list(node_names(op)),
        op=op.name,
        inputs=[dtype(op.x).name],
        precision=dtype(op.out).name,
        snr_db=round(snr_db, 2),
        reason=None if FITTED.get(op) else NOT_FITTED,
    )
