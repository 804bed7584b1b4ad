"""The examples of parallel loops give answers that are known in other ways."""

import re
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_mandelbrot_is_black_inside_the_set_only(command, tmp_path):
    picture = tmp_path / "set.ppm"
    assert command(EXAMPLES / "mandelbrot.scm", picture, 90).returncode == 0
    header, _, pixels = picture.read_bytes().partition(b"\n")
    assert (header, len(pixels)) == (b"P6 90 60 255", 3 * 90 * 60)
    origin = 3 * (30 * 90 + 62)
    assert pixels[origin : origin + 3] == bytes(3) != pixels[:3]


def test_the_european_option_has_the_price_of_black_and_scholes(command):
    price = re.search(r"Scholes\): ([\d.]+)", command(EXAMPLES / "option-pricing.scm").stdout)
    assert float(price[1]) == pytest.approx(7.128, abs=0.06)


def test_the_centre_of_the_plate_is_the_mean_of_its_edges(command):
    assert command(EXAMPLES / "jacobi.scm").stdout.endswith("the centre is at 25.0\n")
