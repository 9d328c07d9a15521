"""Images of every depth and mode, and what else a folder may hold."""

import npuc
import numpy as np
import pytest
from npuc.quantizer.image_files import image_files, read_pixels
from PIL import Image

GREY = np.arange(0, 240, 20, dtype=np.uint8).reshape(3, 4)
DEEP = GREY.astype(np.uint16) * 257


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    ("pixels", "name"),
    [
        (DEEP, "a.png"),
        (DEEP.astype(np.int32), "a.pgm"),
        (DEEP, "a.tif"),
        (DEEP.astype(">u2"), "a.tif"),
        (GREY / np.float32(255), "a.tif"),
    ],
)
def test_deep_images_are_scaled_by_their_range(tmp_path, pixels, name, channels):
    Image.fromarray(pixels).save(tmp_path / name)
    got = read_pixels(tmp_path / name, channels, (None, None))
    np.testing.assert_allclose(got, np.dstack([GREY] * channels), atol=1e-4)


def test_a_pgm_is_scaled_by_its_stated_maximum(tmp_path):
    (tmp_path / "a.pgm").write_bytes(b"P5 3 1 1020\n" + np.array([0, 204, 1020], ">u2").tobytes())
    got = read_pixels(tmp_path / "a.pgm", 1, (None, None))
    np.testing.assert_allclose(got.ravel(), [0, 51, 255], atol=0.01)


@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGBA", "CMYK", "LAB"])
def test_every_mode_gives_the_same_grey(tmp_path, mode):
    Image.fromarray(GREY).convert("L" if mode == "P" else "RGB").convert(mode).save(
        tmp_path / "a.tif"
    )
    np.testing.assert_allclose(read_pixels(tmp_path / "a.tif", 1, (3, 4))[..., 0], GREY, atol=1)


@pytest.mark.parametrize(
    ("pixels", "options", "message"),
    [
        (GREY.astype(np.int32), {}, "no fixed range"),
        (GREY.astype(np.float32), {}, "not from 0 to 1"),
        (GREY * np.float32("nan"), {}, "not from 0 to 1"),
        (GREY, {"save_all": True, "append_images": [Image.new("L", (4, 3))]}, "2 frames"),
    ],
)
def test_other_images_are_refused_by_name(tmp_path, pixels, options, message):
    Image.fromarray(pixels).save(tmp_path / "a.tif", **options)
    with pytest.raises(npuc.Error, match=rf"a\.tif.*{message}"):
        read_pixels(tmp_path / "a.tif", 1, (None, None))


def test_nothing_is_skipped_silently(tmp_path, caplog):
    data = tmp_path / "data"
    data.mkdir()
    (tmp_path / "cats").mkdir()
    (data / "cats").symlink_to(tmp_path / "cats")
    (data / "cycle").symlink_to(data)
    (data / "labels.txt").write_text("cat")
    names = ["a.jfif", "bare", "cats/b.jpg"]
    for name in (*names, ".hidden.jpg"):
        Image.fromarray(GREY).save(data / name, "JPEG")
    assert image_files(data) == [data / name for name in names]
    assert ".hidden.jpg, cycle, labels.txt" in caplog.text
    (data / "gone").symlink_to(tmp_path / "nowhere")
    with pytest.raises(npuc.Error, match=r"cannot read .*gone"):
        image_files(data)
