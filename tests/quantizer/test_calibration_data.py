"""Calibration data from files, folders and iterables."""

import sys
import tracemalloc

import npuc
import numpy as np
import pytest
from npuc.dialects.tensor import Tensor
from npuc.quantizer.data import open_calibration
from npuc.quantizer.images import ImageFolder
from PIL import Image

DATA = np.arange(24, dtype=np.float32).reshape(4, 2, 3)


def takes(*shape, dtype=np.float32):
    return {"x": Tensor(np.dtype(dtype), shape)}


def assert_feeds(calibration, expected):
    assert len(calibration) == len(expected)
    for _ in range(2):
        np.testing.assert_array_equal([f["x"] for f in calibration], expected, strict=True)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize(
    "stored", [DATA, DATA[:, None], DATA.astype(">f8"), np.asfortranarray(DATA)]
)
@pytest.mark.parametrize("batch", [1, "N"])
def test_archives_give_one_feed_a_sample(tmp_path, save, stored, batch):
    save(tmp_path / "c.npz", x=stored, labels=np.arange(4))
    assert_feeds(open_calibration(tmp_path / "c.npz", takes(batch, 2, 3)), DATA[:, None])


@pytest.mark.parametrize("shape", [(2, 2, 3), (2, 3)])
def test_rows_fill_the_models_batch_if_it_has_one(tmp_path, shape):
    np.save(tmp_path / "c.npy", DATA)
    assert_feeds(open_calibration(str(tmp_path / "c.npy"), takes(*shape)), DATA.reshape(-1, *shape))


def test_a_generator_that_reuses_its_buffer_is_replayed(capsys):
    def feeds(buffer):
        for buffer[...] in DATA:
            yield {"x": buffer}

    calibration = open_calibration(feeds(np.empty((2, 3))), takes(1, 2, 3))
    assert_feeds(calibration, DATA[:, None])
    assert len(list(calibration.first(3).progress("ranges"))) == 3
    assert capsys.readouterr() == ("", f"ranges [{'#' * 24}] 3/3\n")


@pytest.mark.parametrize("from_file", [True, False])
def test_memory_is_bounded(tmp_path, from_file):
    rows = np.ones((200, 1 << 14), np.float32)
    np.savez_compressed(tmp_path / "c.npz", x=rows)
    source = tmp_path / "c.npz" if from_file else ({"x": row.copy()} for row in rows)
    tracemalloc.start()
    count = sum(1 for _ in open_calibration(source, takes(1, 1 << 14)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 200 and peak < rows.nbytes / 10


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({}, "empty"),
        ({"x": DATA[:0]}, "empty"),
        ({"x": DATA[:, :1]}, r"float32\[1, 2, 3\], but the data has the shape \[4, 1, 3\]"),
        ({"x": np.float32(1)}, r"shape \[\]"),
        ({"X": DATA}, "no input 'X'; did you mean 'x'"),
        ({"x": np.where(DATA == 20, np.nan, DATA)}, "sample 3: input 'x': it holds NaN"),
        ({"x": DATA.astype(np.float64) * 1e300}, "do not fit in float32"),
        ({"x": DATA.astype(np.uint8)}, "takes float32, not uint8"),
        ({"x": DATA.astype(object)}, "not a complete .npy or .npz file of numbers"),
    ],
)
def test_bad_archives(tmp_path, arrays, message):
    np.savez(tmp_path / "c.npz", **arrays)
    with pytest.raises(npuc.Error, match=rf"c\.npz.*{message}"):
        open_calibration(tmp_path / "c.npz", takes(1, 2, 3))


def test_a_cut_file_and_unequal_arrays(tmp_path):
    np.save(path := tmp_path / "c.npy", DATA)
    path.write_bytes(path.read_bytes()[:-4])
    with pytest.raises(npuc.Error, match="not a complete"):
        open_calibration(path, takes(1, 2, 3))
    np.savez(path := tmp_path / "c.npz", x=DATA, y=DATA[:3])
    with pytest.raises(npuc.Error, match="number of samples"):
        open_calibration(path, dict.fromkeys("xy", takes(1, 2, 3)["x"]))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([], "empty"),
        (None, "iterable of feeds"),
        ({"x": DATA}, "iterable of feeds"),
        ([DATA], "sample 0: a feed maps input names"),
        ([{}], "no data for input 'x'"),
        ([{"x": DATA[0]}, {"x": DATA}], r"sample 1: input 'x'.*\[4, 2, 3\]"),
    ],
)
def test_bad_feeds(source, message):
    with pytest.raises(npuc.Error, match=message):
        open_calibration(source, takes(1, 2, 3))


@pytest.fixture
def photos(tmp_path):
    Image.new("RGB", (9, 7), (255, 0, 51)).save(tmp_path / "a.PNG")
    (tmp_path / "more").mkdir()
    Image.fromarray(np.full((3, 3), 0x3333, np.uint16)).save(tmp_path / "more" / "b.png")
    (tmp_path / "._a.png").write_text("what macOS leaves")
    (tmp_path / "labels.txt").write_text("a")
    return tmp_path


def test_images_are_resized_and_normalized(photos):
    folder = ImageFolder(photos, (4, 5), mean=(0.5, 0, 0), std=(0.5,))
    images = np.concatenate([f["x"] for f in open_calibration(folder, takes("N", 3, "H", "W"))])
    colours = np.array([[1, 0, 0.4], [-0.6, 0.4, 0.4]])[..., None, None]
    np.testing.assert_allclose(images, np.broadcast_to(colours, (2, 3, 4, 5)), atol=1e-6)


def test_images_follow_the_inputs_layout_and_type(photos):
    first, _ = open_calibration(photos, takes(1, 4, 5, 3, dtype=np.uint8))
    expected = np.broadcast_to(np.uint8([255, 0, 51]), (1, 4, 5, 3))
    np.testing.assert_array_equal(first["x"], expected, strict=True)


def test_bad_images(photos, monkeypatch):
    image = takes(1, 3, 4, 4)
    with pytest.raises(npuc.Error, match="not an image"):
        open_calibration(photos, takes(1, 10))
    with pytest.raises(npuc.Error, match="mean has 2 values"):
        open_calibration(ImageFolder(photos, mean=(1, 2)), image)
    with pytest.raises(npuc.Error, match="cannot resize to 8"):
        open_calibration(ImageFolder(photos, (8, 8)), image)
    (photos / "none").mkdir()
    with pytest.raises(npuc.Error, match="holds no images"):
        open_calibration(photos / "none", image)
    (photos / "cut.jpg").write_bytes(b"\xff\xd8")
    with pytest.raises(npuc.Error, match=r"cannot read the image .*cut\.jpg"):
        open_calibration(photos, image)
    monkeypatch.setitem(sys.modules, "PIL", None)
    with pytest.raises(npuc.Error, match=r"npuc\[images\]"):
        open_calibration(photos, image)
