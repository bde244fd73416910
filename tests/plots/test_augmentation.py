import numpy as np
import pytest

from nanonet import augment as A
from nanonet.plots.augmentation import contact_sheet, spectrum

IMAGES = np.random.default_rng(0).integers(256, size=(2, 8, 10, 3), dtype=np.uint8)


def pictures(figure):
    return [np.asarray(panel.images[0].get_array()) for panel in figure.axes]


def test_the_spectrum_of_a_wave_peaks_at_its_frequency(tmp_path):
    wave = np.tile(np.cos(2 * np.pi * 3 * np.arange(10) / 10), (8, 1))
    figure = spectrum(wave, A.HighPass(7), tmp_path / "wave.png")
    _, amplitude, mask, result = pictures(figure)
    assert np.argwhere(amplitude > 0.1).tolist() == [[4, 2], [4, 8]]
    assert list(figure.axes[1].images[0].get_extent()) == [-5.5, 4.5, 3.5, -4.5]
    assert not mask[4, 2] and not mask[4, 8]
    assert np.allclose(result, 0.5)  # zero, on a scale from −1 to 1
    assert (tmp_path / "wave.png").stat().st_size


def test_a_contact_sheet_shows_what_fit_would_see(tmp_path):
    pipeline = [A.Append(A.RandomFlip()), A.Sharpen(p=0)]
    shown = pictures(contact_sheet(IMAGES, pipeline, tmp_path / "sheet.png", draws=2))
    assert np.allclose(np.multiply(shown, 255), [*IMAGES, *IMAGES, *IMAGES[:, :, ::-1]])


def test_a_spectrum_needs_one_image_and_a_filter_with_a_mask():
    with pytest.raises(ValueError, match="one image"):
        spectrum(IMAGES, A.HighPass(2))
    with pytest.raises(TypeError, match="like HighPass"):
        spectrum(IMAGES[0], A.Sharpen())
