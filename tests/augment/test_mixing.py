import numpy as np
import pytest

from nanonet import augment as A

MIXERS = [A.MixUp(), A.CutMix(), A.FMix()]


@pytest.mark.parametrize("mixer", MIXERS, ids=repr)
def test_a_label_is_the_share_of_each_image_in_the_picture(mixer):
    images = np.broadcast_to(np.eye(6)[:, None, None], (6, 9, 8, 6))  # image k lights channel k
    mixed, labels = mixer.mix(images, np.eye(6), seed=0)
    assert np.allclose(mixed.mean(axis=(1, 2)), labels)
    assert (np.diag(labels) < 1).all()


@pytest.mark.parametrize("transform", [*MIXERS, A.AmplitudeMix()], ids=repr)
def test_one_image_has_no_partner_and_stays(transform):
    image = np.random.default_rng(0).random((8, 8, 3))
    assert np.array_equal(transform(image), image)


def test_a_box_of_16_on_a_corner_of_32_leaves_a_share_of_0_9375():
    class Corner(np.random.Generator):
        def beta(self, a, b, size):
            return np.full(size, 0.75)

        def integers(self, low, high=None, size=None):
            return np.full(size, 0 if high is None else low)

    images = np.stack([np.zeros((32, 32)), np.ones((32, 32))])
    mixed, labels = A.CutMix().mix(images, np.eye(2), seed=Corner(np.random.PCG64(0)))
    assert labels[0].tolist() == [0.9375, 0.0625]
    assert mixed[0, :8, :8].all()


def test_fmix_masks_have_the_share_asked_for_and_are_smooth():
    shares, shape = np.array([0, 0.25, 0.5, 1]), (4, 32, 32, 3)
    smooth, white = (A.FMix(decay=d).mask(shape, shares, np.random.default_rng(0)) for d in (3, 0))
    assert np.array_equal(smooth.mean(axis=(1, 2, 3)), shares)
    assert np.diff(smooth[2], axis=0).mean() < 0.1 < 0.4 < np.diff(white[2], axis=0).mean()
