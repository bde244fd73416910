import numpy as np
from PIL import Image

from examples import imbalanced


def test_the_rarest_class_of_a_folder_of_depth_maps_is_found(tmp_path, capsys):
    rng = np.random.default_rng(0)
    for name, count, height in [("floor", 40, 0), ("step", 10, 900)]:
        (tmp_path / "maps" / name).mkdir(parents=True)
        for i in range(count):
            depths = rng.integers(5000, 5100, (20, 30), np.uint16)  # all alike if clipped to 8 bits
            depths[:10] += height
            Image.fromarray(depths).save(tmp_path / "maps" / name / f"{i}.png")
    imbalanced.main(
        ["--folder", str(tmp_path / "maps"), "--epochs", "2", "--output", str(tmp_path)]
    )
    out = capsys.readouterr().out
    assert "Looking for step." in out and "2 of the 10 test images" in out
    areas = [float(line.split()[5]) for line in out.splitlines() if line.startswith(("MLP", "CNN"))]
    assert len(areas) == 12 and np.mean(areas) > 0.9
