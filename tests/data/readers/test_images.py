import struct
import zlib

import numpy as np
import pytest
from PIL import Image

import nanonet as nn


@pytest.fixture
def put(tmp_path):
    def put(name, image=None, **options):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (image or Image.new("L", (4, 4))).save(tmp_path / name, **options)

    return put


def read(folder, *size, **options):
    return nn.read_images(folder, *size, verbose=False, **options)


def palette():
    image = Image.new("P", (4, 4), 1)
    image.putpalette([0, 0, 0, 200, 30, 10])
    return image


@pytest.mark.parametrize(
    ("name", "image", "options", "pixel"),
    [
        ("a.png", Image.new("1", (4, 4), 1), {}, 255),
        ("a.png", Image.new("I;16", (4, 4), 60_000), {}, 60_000),
        ("a.pgm", Image.new("I", (4, 4), 60_000), {}, 60_000),
        ("a.tif", Image.new("I;16B", (4, 4), 258), {}, 258),
        ("a.tif", Image.new("I", (4, 4), -70_000), {}, -70_000),
        ("a.tif", Image.new("F", (4, 4), 0.25), {}, 0.25),
        ("a.png", palette(), {}, [200, 30, 10]),
        ("a.gif", palette(), {"transparency": 1}, [255, 255, 255]),
        ("a.png", Image.new("RGBA", (4, 4), (255, 0, 0, 102)), {}, [255, 153, 153]),
        ("a.png", Image.new("LA", (4, 4), (7, 0)), {}, 255),
        ("a.TIF", Image.new("CMYK", (4, 4), (0, 255, 255, 0)), {}, [255, 0, 0]),
    ],
    ids=lambda value: getattr(value, "mode", ""),
)
def test_every_mode_keeps_its_range_and_colours(put, tmp_path, name, image, options, pixel):
    put(f"c/{name}", image, **options)
    assert read(tmp_path, 2).x[0, 1, 1].tolist() == pixel


def test_the_background_can_be_chosen(put, tmp_path):
    put("c/a.png", Image.new("RGBA", (4, 4)))
    assert read(tmp_path, background=(1, 2, 3)).x[0, 0, 0].tolist() == [1, 2, 3]


def test_a_photograph_is_turned_upright(put, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned clockwise
    put("c/a.png", Image.fromarray(np.uint8([[1, 2, 3], [4, 5, 6]])), exif=exif)
    assert read(tmp_path).x.tolist() == [[[4, 1], [5, 2], [6, 3]]]


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_the_size_is_that_of_the_upright_image(put, tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    put(f"c/a.{suffix}", Image.new("RGB", (3, 2)), exif=exif)
    assert read(tmp_path).x.shape == ((1, 2, 3, 3) if orientation < 5 else (1, 3, 2, 3))


def test_color_chooses_the_channels(put, tmp_path):
    put("c/a.png", Image.new("L", (1, 1), 9))
    put("c/b.png", Image.new("RGB", (1, 1), (255, 0, 0)))
    assert read(tmp_path, color=False).x.tolist() == [[[9]], [[76]]]
    assert read(tmp_path, color=True).x.tolist() == [[[[9, 9, 9]]], [[[255, 0, 0]]]]


def test_mixed_images_meet_in_the_form_that_loses_nothing(put, tmp_path):
    put("c/a.png", Image.new("RGB", (4, 4), (255, 0, 1)))
    put("c/b.png", Image.new("I;16", (8, 2), 300))
    with pytest.warns(UserWarning, match=r"range of uint16: .*a\.png"):
        x, _ = read(tmp_path, (3, 5))
    assert (x.shape, x.dtype) == ((2, 3, 5, 3), np.uint16)
    assert x[:, 0, 0].tolist() == [[65535, 0, 257], [300, 300, 300]]
    with pytest.raises(ValueError, match=r"a.png is 4x4.*b.png is 8x2.*size="):
        read(tmp_path)


def test_a_class_keeps_its_number_and_hidden_entries_are_skipped(put, tmp_path):
    for name in [
        "t/a/1",
        "t/b/1",
        "t/c/deep/1",
        "t/.cache/1",
        "t/a/._1",
        "t/loose",
        "v/a/1",
        "v/c/1",
    ]:
        put(f"{name}.png")
    (tmp_path / "t/a/notes.txt").write_text("hello")
    train = read(tmp_path / "t")
    assert train.y.tolist() == ["a", "b", "c"]
    assert "notes.txt" in train.notes[0] and "loose.png" in train.notes[1]
    model = nn.Model([nn.Flatten(), nn.Dense(3)], nn.CrossEntropy()).build(*train)
    assert model.evaluate(*read(tmp_path / "v")).confusion.sum(axis=1).tolist() == [1, 0, 1]


@pytest.mark.parametrize("kept", [0, 60])
def test_a_damaged_file_is_named(put, tmp_path, kept):
    put("c/a.png", Image.effect_noise((30, 30), 50))
    (tmp_path / "c/b.png").write_bytes((tmp_path / "c/a.png").read_bytes()[:kept])
    with pytest.raises(ValueError, match=r"Cannot read .*b\.png"):
        read(tmp_path, 8)


@pytest.mark.parametrize("side", [12_500, 60_000])
def test_too_many_pixels_are_refused_from_the_header(put, tmp_path, side):
    put("c/a.png")
    data = (tmp_path / "c/a.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    check = struct.pack(">I", zlib.crc32(header))
    (tmp_path / "c/a.png").write_bytes(data[:12] + header + check + data[33:])
    with pytest.raises(ValueError, match=r"a\.png.*150,000,000 pixels"):
        read(tmp_path, 8)


@pytest.mark.parametrize(
    ("names", "message"),
    [([], "no images"), (["a"], "for each class"), (["train/a/1", "test/a/1"], "not classes")],
)
def test_a_folder_without_classes_is_refused(put, tmp_path, names, message):
    for name in names:
        put(f"{name}.png")
    with pytest.raises(ValueError, match=message):
        read(tmp_path)


def test_like_reads_new_images_as_the_model_takes_them(put, tmp_path):
    for name in ["t/0/a.png", "t/1/a.png", "new/a.png"]:
        put(name, Image.new("RGB", (9, 9), (70, 70, 70)))
    model = nn.Model([nn.Flatten(), nn.Dense(2)], nn.CrossEntropy())
    model.build(np.zeros((2, 2, 3)), [0, 1])
    for source in ["new", "new/a.png"]:
        x, y = read(tmp_path / source, like=model)
        assert (x.tolist(), y) == ([[[70] * 3] * 2], None)
    assert read(tmp_path / "t", like=model).y.tolist() == [0, 1]
    with pytest.raises(ValueError, match="like decides the size"):
        read(tmp_path / "t", 4, like=model)


def test_a_class_has_one_name_however_the_system_spells_its_accents(put, tmp_path):
    put("de\u0301faut/a.png")
    assert read(tmp_path).y.tolist() == ["d\xe9faut"]
