"""Against a float64 Fourier transform written from its definition."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nanonet import augment as A


def waves(height, width):
    """[u, v, y, x], with the zero frequency at (H // 2, W // 2)."""
    u, v, y, x = np.ogrid[:height, :width, :height, :width]
    return np.exp(-2j * np.pi * ((u - height // 2) * y / height + (v - width // 2) * x / width))


def dft(image):
    return np.tensordot(waves(*image.shape[:2]), image.astype(float))


def inverse_dft(spectrum):
    height, width = spectrum.shape[:2]
    return np.tensordot(waves(height, width).conj(), spectrum, ((0, 1), (0, 1))) / (height * width)


@given(
    data=st.data(),
    kind=st.sampled_from([A.HighPass, A.LowPass]),
    shape=st.tuples(st.integers(1, 11), st.integers(1, 11), st.sampled_from([1, 3])),
    fill=st.sampled_from([0, 1, 255, -7.5]),
    output=st.sampled_from(["magnitude", "real"]),
)
def test_box_filters_follow_the_definition(data, kind, shape, fill, output):
    size = data.draw(st.integers(1, min(shape[:2])))
    top, left = (n // 2 - size // 2 for n in shape[:2])
    box = np.zeros(shape[:2], bool)
    box[top : top + size, left : left + size] = True
    replaced, transform = box if kind is A.HighPass else ~box, kind(size, fill, output)
    assert np.array_equal(transform.mask(*shape[:2]), ~replaced)
    for dtype, most, error in [
        ("u1", 255, 0.501),
        ("u2", 65535, 0.6),
        ("f4", 9, 1e-3),
        ("f8", 9, 1e-9),
    ]:
        image = np.random.default_rng(size).uniform(0, most, shape).astype(dtype)
        spectrum = dft(image)
        spectrum[replaced] = fill
        z = inverse_dft(spectrum)
        real = z.real - z.real.mean((0, 1)) + image.mean((0, 1), float)
        expected = np.abs(z) if output == "magnitude" else real
        expected = expected.clip(0, most) if dtype[0] == "u" else expected
        assert np.abs(transform(image) - expected).max() <= error


def test_the_box_of_two_is_rows_and_columns_15_and_16():
    assert np.argwhere(A.HighPass(2).mask(32, 32) == 0).tolist() == [
        [15, 15],
        [15, 16],
        [16, 15],
        [16, 16],
    ]


def test_a_large_batch_equals_its_images_one_by_one():
    images = np.random.default_rng(0).random((70, 32, 32, 3))
    transform = A.HighPass(2, fill=1)
    assert np.allclose(transform(images), [transform(image) for image in images])


@pytest.mark.parametrize("kind", [A.GaussianLowPass, A.GaussianHighPass])
@pytest.mark.parametrize("shape", [(8, 11, 3), (9, 6, 1)])
def test_a_gaussian_filter_multiplies_the_spectrum_by_its_mask(kind, shape):
    image, transform = np.random.default_rng(0).random(shape), kind(1.5)
    expected = inverse_dft(dft(image) * transform.mask(*shape[:2])[..., None])
    assert np.allclose(transform(image), np.abs(expected))


def test_the_gaussian_mask_is_round_in_pixels_and_falls_to_61_percent_at_the_cutoff():
    mask = A.GaussianLowPass(5).mask(64, 128)
    assert [mask[37, 64], mask[32, 74], mask[35, 72]] == pytest.approx([0.6065] * 3, abs=1e-4)


@pytest.mark.parametrize("cutoff", [0.1, 1, 4, 12, 100])
def test_a_step_rings_under_a_box_but_not_under_a_gaussian(cutoff):
    step = np.tile(np.arange(32) >= 16, (32, 1)).astype(float)
    smooth = A.GaussianLowPass(cutoff, output="real")(step)
    assert smooth.min() > -1e-12 and smooth.max() < 1 + 1e-12
    assert A.LowPass(9, output="real")(step).max() > 1.05


def test_amplitude_mix_keeps_the_phase_and_blends_the_amplitude():
    images = np.random.default_rng(0).random((2, 7, 8, 3))
    own, other, mixed = map(dft, [*images, A.AmplitudeMix(0.5)(images, seed=0)[0]])
    assert np.allclose(mixed / np.abs(mixed), own / np.abs(own))
    share = (np.abs(mixed) - np.abs(own)) / (np.abs(other) - np.abs(own))
    assert np.allclose(share, share.mean()) and 0 < share.mean() < 0.5
