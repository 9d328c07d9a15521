"""A whole application on `npuc.InferenceSession`. `make test-models` runs this."""

import sys

import npuc
import numpy as np
import onnxruntime
import pytest
from PIL import Image, ImageDraw, ImageFont

pytestmark = pytest.mark.models

PAGES = {
    (640, 200): ["Compile once, run any shape", "Invoice 2048: 17.50 EUR"],
    (420, 330): ["Platform 9", "Next train at 14:05", "Mind the gap"],
}


def draw(size, lines):
    page = Image.new("RGB", size, "white")
    for row, line in enumerate(lines):
        position = 20, 30 + 80 * row
        ImageDraw.Draw(page).text(position, line, "black", ImageFont.load_default(36))
    return page


def read_pages(session_class):
    """The boxes, texts and scores of all lines, from a RapidOCR that is imported afresh."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(onnxruntime, "InferenceSession", session_class)
        for name in [name for name in sys.modules if name.startswith("rapidocr_onnxruntime")]:
            patch.delitem(sys.modules, name)
        from rapidocr_onnxruntime import RapidOCR

    ocr = RapidOCR(intra_op_num_threads=1)
    stages = ocr.text_det.infer, ocr.text_cls.infer, ocr.text_rec.session
    assert {type(stage.session) for stage in stages} == {session_class}
    return zip(*(line for page in PAGES.items() for line in ocr(draw(*page))[0]), strict=True)


def test_rapidocr_reads_what_it_reads_on_onnx_runtime():
    their_boxes, their_texts, their_scores = read_pages(onnxruntime.InferenceSession)
    boxes, texts, scores = read_pages(npuc.InferenceSession)
    assert texts == their_texts
    drawn = [line for lines in PAGES.values() for line in lines]
    assert "".join(texts).replace(" ", "") == "".join(drawn).replace(" ", "")
    np.testing.assert_array_equal(boxes, their_boxes)
    np.testing.assert_allclose(scores, their_scores, atol=1e-4)
