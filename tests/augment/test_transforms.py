"""What holds for every transform, and the values of the simple ones."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

from nanonet import augment as A

# Older versions round a blend down.
PILLOW_TRUNCATES = not Image.blend(*(Image.new("L", (1, 1), v) for v in (0, 1)), 0.9).getbbox()
EVERY = [
    A.HighPass(2, fill=1),
    A.HighPass(3, output="real"),
    A.LowPass(4, fill=1),
    A.GaussianHighPass(1),
    A.GaussianLowPass(2, output="real"),
    A.AmplitudeMix(),
    A.FMix(),
    A.CutMix(),
    A.MixUp(),
    A.Sharpen(),
    A.Sharpness(5),
    A.Pillow(ImageOps.mirror),
    A.RandomCrop(2),
    A.RandomCrop(2, mode="reflect"),
    A.RandomFlip(),
    A.ColorJitter(hue=0.1),
    A.Cutout(3),
    A.Compose([A.RandomFlip(), A.Sharpen()]),
    A.OneOf([A.RandomFlip(), A.MixUp()]),
]
SHAPES = [
    (6, 7),
    (6, 7, 1),
    (6, 7, 3),
    (6, 7, 4),
    (5, 6, 7),
    (5, 6, 7, 3),
    (2, 6, 7, 5),
    (0, 6, 7, 3),
]


def noise(shape, dtype=np.uint8, seed=0):
    rng = np.random.default_rng(seed)
    if np.dtype(dtype).kind == "f":
        return rng.normal(0, 300, shape).astype(dtype)
    return rng.integers(np.iinfo(dtype).max, size=shape, dtype=dtype, endpoint=True)


def title(transform):
    """Without a function's address, since all test processes must arrive at the same names."""
    return re.sub(r" at 0x\w+", "", repr(transform))


@pytest.mark.parametrize("transform", EVERY, ids=title)
class TestEveryTransform:
    def test_shape_and_type_stay_and_the_input_is_untouched(self, transform):
        for shape in SHAPES:
            for dtype in (np.uint8, np.uint16, np.float16, np.float32, np.float64):
                images = noise(shape, dtype)
                images.flags.writeable = False
                result = transform(images, seed=0)
                assert (result.shape, result.dtype) == (shape, dtype)
                assert np.isfinite(result).all()
                assert not np.shares_memory(result, images)

    def test_a_direct_call_always_applies_and_a_seed_repeats_it(self, transform):
        images = noise((4, 6, 7, 3))
        for seed in range(6):
            assert not np.array_equal(transform(images, seed=seed), images)
        assert np.array_equal(transform(images, seed=1), transform(images, seed=1))

    def test_memory_order_does_not_matter(self, transform):
        images = noise((4, 6, 7, 3))
        assert np.array_equal(
            transform(images, seed=0), transform(np.asfortranarray(images), seed=0)
        )

    @pytest.mark.parametrize("dtype", [np.uint8, np.float32])
    def test_the_device_gives_the_same(self, transform, dtype, cupy):
        images = noise((4, 6, 7, 3), dtype)
        result = transform(cupy.asarray(images), seed=0).get()
        assert result.dtype == dtype
        error = np.abs(result.astype(float) - transform(images, seed=0))
        if dtype == np.uint8:  # on a card, a value at x.5 may round the other way
            assert error.max() <= 1 and error.mean() < 0.01
        else:
            assert error.max() < 1e-3


@pytest.mark.parametrize(
    "idle",
    [
        A.Sharpness(1),
        A.RandomCrop(0),
        A.ColorJitter(0, 0, 0, 0),
        A.AmplitudeMix(0),
        A.Compose([]),
        A.Pillow(Image.Image.copy),
    ],
    ids=title,
)
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32, np.float64])
def test_a_transform_set_to_do_nothing_gives_the_same_values(idle, dtype):
    images = noise((3, 6, 7, 3), np.float32 if dtype == np.float64 else dtype).astype(dtype)
    assert np.array_equal(idle(images), images)


class Add(A.Transform):
    def __init__(self, amount):
        self.amount = amount

    def apply(self, images, rng):
        return images + float(self.amount)


def test_integers_are_rounded_and_clipped_and_floats_are_not():
    assert Add(10)(np.uint8([[250, 3]])).tolist() == [[255, 13]]
    assert Add(-9.4)(np.uint8([[250, 3]])).tolist() == [[241, 0]]
    assert Add(10)(np.uint16([[250, 65530]])).tolist() == [[260, 65535]]
    assert Add(10)(np.float32([[250, -20.5]])).tolist() == [[260, -10.5]]


@given(
    height=st.integers(1, 12),
    width=st.integers(1, 12),
    channels=st.sampled_from([(), (2,), (3,), (4,)]),
    factor=st.floats(-3, 12) | st.sampled_from([0, 1, 5]),
    seed=st.integers(0, 99),
)
def test_sharpening_equals_pillow_to_the_bit(height, width, channels, factor, seed):
    images = noise((3, height, width, *channels), seed=seed)
    images[1] = images[1] // 16 + 100  # little contrast, so that rounding shows and not clipping
    batch, pictures = images.reshape(3, height, width, -1), list(map(Image.fromarray, images))
    sharpened = [each.filter(ImageFilter.SHARPEN) for each in pictures]
    enhanced = [ImageEnhance.Sharpness(each).enhance(factor) for each in pictures]
    assert np.array_equal(A.Sharpen()(batch), np.reshape(sharpened, batch.shape))
    excess = A.Sharpness(factor)(batch).astype(int) - np.reshape(enhanced, batch.shape)
    assert set(excess.flat) <= ({0, 1} if PILLOW_TRUNCATES and factor % 1 else {0})


@pytest.mark.parametrize(("transform", "error"), [(A.Sharpen(), 0.501), (A.Sharpness(5), 3)])
def test_deep_images_sharpen_as_floats_do(transform, error):
    images = noise((2, 9, 8, 3), np.uint16)
    exact = transform(images.astype(float))
    assert exact.max() > 65535
    assert np.abs(transform(images) - exact.clip(0, 65535)).max() <= error


@pytest.mark.parametrize("operation", [ImageFilter.CONTOUR, ImageFilter.GaussianBlur(1)])
def test_the_adapter_takes_filters(operation):
    image = noise((8, 9, 3))
    assert np.array_equal(A.Pillow(operation)(image), Image.fromarray(image).filter(operation))


def test_the_adapter_restores_the_mode():
    result = A.Pillow(ImageOps.grayscale)(np.full((5, 5, 3), (255, 0, 0), np.uint8))
    assert (result == 76).all()


def test_a_crop_is_each_of_the_shifts_with_a_black_border():
    image = noise((5, 6, 3)) | 1
    padded = np.pad(image, ((1, 1), (1, 1), (0, 0)))
    shifts = {padded[y : y + 5, x : x + 6].tobytes() for y in range(3) for x in range(3)}
    crops = A.RandomCrop(1)(np.stack([image] * 200), seed=0)
    assert {crop.tobytes() for crop in crops} == shifts


def test_flips():
    image = np.uint8([[1, 2], [3, 4]])
    assert A.RandomFlip()(image).tolist() == [[2, 1], [4, 3]]
    assert A.RandomFlip("vertical")(image).tolist() == [[3, 4], [1, 2]]


def test_cutout_is_a_square_clipped_at_the_edges():
    hidden = A.Cutout(4, fill=0)(np.ones((2000, 8, 8), np.uint8), seed=0) == 0
    heights, widths = hidden.any(axis=2).sum(axis=1), hidden.any(axis=1).sum(axis=1)
    assert np.array_equal(hidden.sum(axis=(1, 2)), heights * widths)
    assert set(heights) == set(widths) == {2, 3, 4}
    assert np.mean(heights == 4) == pytest.approx(5 / 8, abs=0.04)


def test_cutout_fills_with_a_colour():
    result = A.Cutout(2, fill=(1, 2, 300))(np.zeros((5, 5, 3), np.uint8), seed=0)
    assert np.unique(result.reshape(-1, 3), axis=0).tolist() == [[0, 0, 0], [1, 2, 255]]


def test_each_colour_setting_keeps_what_it_should():
    images = noise((50, 5, 6, 4), float)
    colours, luma = images[..., :3], [0.299, 0.587, 0.114]

    def jitter(*settings):
        result = A.ColorJitter(*settings)(images, seed=0)
        assert np.array_equal(result[..., 3], images[..., 3])
        assert not np.allclose(result, images)
        return result[..., :3]

    factors = (jitter(0.5, 0, 0) / colours).reshape(50, -1)
    assert np.allclose(factors, factors[:, :1])
    assert 0.5 <= factors.min() < 0.6 and 1.4 < factors.max() <= 1.5
    assert np.allclose((jitter(0, 0.5, 0) @ luma).mean((1, 2)), (colours @ luma).mean((1, 2)))
    assert np.allclose(jitter(0, 0, 0.5) @ luma, colours @ luma)
    turned = jitter(0, 0, 0, 0.5)
    assert np.allclose(turned.sum(axis=3), colours.sum(axis=3))
    assert np.allclose(np.linalg.norm(turned, axis=3), np.linalg.norm(colours, axis=3))


def test_compose_keeps_order_and_one_of_picks_for_each_image():
    assert A.Compose([Add(-9), Add(5)])(np.uint8([[3]])).item() == 5
    picked = A.OneOf([Add(1), Add(2)])(np.zeros((1000, 1, 1, 1), np.uint8), seed=0)
    assert np.bincount(picked.ravel()) == pytest.approx([0, 500, 500], abs=50)


class Shrink(A.Transform):
    def apply(self, images, rng):
        return images[:, :1]


IMAGE = noise((8, 12, 3))


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: A.HighPass(9)(IMAGE), "side 9 is larger than the image, 8×12"),
        (lambda: A.Compose([A.LowPass(9)])(IMAGE), "LowPass: a box"),
        (lambda: A.Cutout(9)(IMAGE), "larger than the image"),
        (lambda: A.Cutout(2, fill=(1, 2))(IMAGE), "2 values for 3 channels"),
        (lambda: A.RandomCrop(8)(IMAGE), "out of view"),
        (lambda: A.RandomFlip(p=1.5), "probability, must be from 0 to 1"),
        (lambda: A.HighPass(2, p=-0.1), "probability"),
        (lambda: A.HighPass(2, output="phase"), "output must be one of"),
        (lambda: A.Sharpen()(np.zeros(9)), r"take images.*shape \(9,\)"),
        (lambda: A.Sharpen()("cat.png"), "take images"),
        (lambda: A.Sharpen()(np.zeros((2, 2, 2, 2, 2))), "take images"),
        (lambda: A.Sharpen()(IMAGE.astype(np.int64)), "uint8, uint16 or float; got int64"),
        (lambda: A.Sharpen()(np.zeros((2, 3, 8, 8))), "transpose"),
        (lambda: Shrink()(IMAGE), "Shrink must return images of the shape"),
        (lambda: A.Pillow(lambda image: image.resize((2, 2)))(IMAGE), "must return an image"),
        (lambda: A.Pillow(ImageFilter.BLUR)(IMAGE / 255), "mode F"),
        (lambda: A.Pillow("blur"), "Pillow filter or a function"),
        (lambda: A.Append([A.Sharpen()])(IMAGE), "only in the list given to fit"),
        (lambda: A.OneOf([]), "at least one"),
        (lambda: A.Compose([A.RandomFlip]), "call it"),
        (lambda: A.MixUp().mix(np.zeros((2, 5, 5)), [0, 1]), "one-hot"),
    ],
)
def test_bad_input_is_refused_with_its_cause(attempt, message):
    with pytest.raises((ValueError, TypeError), match=message):
        attempt()
