"""The picture that the Mandelbrot example draws. tests/test_manual.py checks what the examples print."""

from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_mandelbrot_is_black_inside_the_set_only(command, tmp_path):
    picture = tmp_path / "set.ppm"
    assert command(EXAMPLES / "mandelbrot.scm", picture, 90).returncode == 0
    header, _, pixels = picture.read_bytes().partition(b"\n")
    assert (header, len(pixels)) == (b"P6 90 60 255", 3 * 90 * 60)
    origin = 3 * (30 * 90 + 62)
    assert pixels[origin : origin + 3] == bytes(3) != pixels[:3]
