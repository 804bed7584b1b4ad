"""Archives of arrays, pictures and sparse matrices, against the libraries that write them."""

import gzip
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import sparse
from scipy.io import mmwrite

import schemecu


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_npz_files_go_there_and_back(s):
    arrays = {"é": np.arange(6.0).reshape(2, 3).T, "flags": np.array([True]), "none": np.zeros((0, 2), "u2")}
    np.savez_compressed("in.npz", **arrays)
    s.eval('(save-npz "out" (cons (cons \'file (s8vector 7)) (load-npz "in.npz")))')
    with np.load("out") as back:
        assert list(back) == ["file", *arrays] and back["file"].tolist() == [7]
        for name, array in arrays.items():
            np.testing.assert_array_equal(back[name], array, strict=True)


def test_bad_npz_files_and_tables(s):
    np.savez("objects.npz", good=np.ones(1), bad=np.array([{}]))
    Path("cut.npz").write_bytes(contents := Path("objects.npz").read_bytes()[:-30])
    for text, message in [
        ('(load-npz "objects.npz")', "objects.npz: bad: it holds pickled objects"),
        ('(load-npz "cut.npz")', "not a zip file"),
        ('(save-npz "cut.npz" `((a . ,(f32vector 1)) (b . 2)))', "expected a numeric vector"),
        ('(save-npz "cut.npz" `(("../a" . ,(f32vector 1))))', "with no folder"),
        ('(save-npz "cut.npz/" \'())', "Not a directory"),
    ]:
        with pytest.raises(schemecu.SchemeError, match=message):
            s.eval(text)
    assert Path("cut.npz").read_bytes() == contents and len(list(Path().iterdir())) == 2


@pytest.mark.parametrize(
    ("saved", "loaded"),
    [
        ("L", "L"),
        ("RGB", "RGB"),
        ("RGBA", "RGBA"),
        ("P", "RGB"),
        ("1", "L"),
        ("LA", "RGBA"),
        ("I;16", "I;16"),
    ],
)
def test_a_picture_has_its_levels_and_stands_upright(s, saved, loaded):
    random = np.random.default_rng(16)
    levels = (
        random.integers(0, 1 << 16, (3, 5), "u2")
        if saved == "I;16"
        else random.integers(0, 256, (3, 5, 3), "u1")
    )
    picture, exif = Image.fromarray(levels).convert(saved), Image.Exif()
    exif[0x0112] = 6
    picture.save("a.png", exif=exif)
    wanted = np.rot90(np.asarray(picture.convert(loaded)), -1)
    np.testing.assert_array_equal(np.asarray(s.eval('(load-image "a.png")')), wanted, strict=True)


def test_a_damaged_picture_is_an_error(s):
    Image.effect_noise((64, 64), 50).save("a.png")
    for contents in (Path("a.png").read_bytes()[:500], b"text", b"%!PS-Adobe-3.0 EPSF-3.0\n"):
        Path("a.png").write_bytes(contents)
        with pytest.raises(schemecu.SchemeError, match=r"load-image: a\.png: (.*truncated|cannot identify)"):
            s.eval('(load-image "a.png")')


def test_a_picture_too_wide_for_its_format_is_an_error(s):
    with pytest.raises(schemecu.SchemeError, match=r"save-image: a\.gif: "):
        s.eval('(save-image "a.gif" (vector->array (make-u8vector 70000) \'(1 70000)))')
    assert not list(Path().iterdir())


ROWS = '(call-with-values (lambda () (load-matrix-market "{}")) (lambda parts (map array->list parts)))'


@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric"])
def test_a_sparse_matrix_has_all_its_rows_in_order(s, symmetry):
    lower = sparse.tril(sparse.random_array((9, 9), density=0.2, rng=16), -1)
    matrix = sparse.csr_array(lower + lower.T * {"general": 0.5, "symmetric": 1}.get(symmetry, -1))
    mmwrite("a.mtx", matrix.tocsc(), "a comment", symmetry=symmetry)
    Path("a.mtx.gz").write_bytes(gzip.compress(Path("a.mtx").read_bytes().replace(b"\n", b"\r\n")))
    wanted = [
        [row.tolist() for row in np.split(part, matrix.indptr[1:-1])]
        for part in (matrix.indices, matrix.data)
    ]
    assert s.eval(ROWS.format("a.mtx")) == s.eval(ROWS.format("a.mtx.gz")) == wanted


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("symmetric\n2 2\n1\n\n2\n", "it has 2 entries, and a symmetric array of its size has 3"),
        ("skew-symmetric\n2 2\n1\n2\n", "it has 2 entries, and a skew-symmetric array of its size has 1"),
        ("symmetric\n2 3\n1\n2\n3\n", "it is symmetric, and has 2 rows and 3 columns"),
    ],
)
def test_a_dense_triangle_must_be_whole(s, rest, message):
    Path("a.mtx").write_text(f"%%MatrixMarket matrix array real {rest}")
    with pytest.raises(schemecu.SchemeError, match=message):
        s.eval(ROWS.format("a.mtx"))


def test_a_symmetric_matrix_may_not_give_a_pair_twice(s):
    head = "%%MatrixMarket matrix coordinate integer symmetric\n3 3 2\n2 1 5\n"
    Path("a.mtx").write_text(f"{head}1 3 7")
    assert s.eval(ROWS.format("a.mtx")) == [[[1, 2], [0], [0]], [[5, 7], [5], [7]]]
    Path("a.mtx").write_text(f"{head}1 2 5")
    with pytest.raises(schemecu.SchemeError, match="has both the entries 2 1 and 1 2"):
        s.eval(ROWS.format("a.mtx"))


@pytest.mark.parametrize(
    ("kind", "body", "outcome"),
    [
        ("coordinate pattern", "2 3 1\n2 3", [[[], [2]], [[], [1.0]]]),
        ("coordinate real", "1 1 1\r1 1 2.5\r", [[[0]], [[2.5]]]),
        ("coordinate real", "1 1 1\n1 1 +2.5E+01", [[[0]], [[25.0]]]),
        ("coordinate integer", "1 1 2\n1 1 2\n1 1 3", [[[0]], [[5]]]),
        ("array real", "2 1\n0\n1.5", [[[], [0]], [[], [1.5]]]),
        ("coordinate real", "1 1 1\n1 1 1,5", 'line 3: "1 1 1,5" is no real entry'),
        ("coordinate real", "1 1 1\n1 1 1.5D+02", "line 3"),
        ("coordinate integer", "1 1 1\n1 1 1.5", "is no integer entry"),
        ("coordinate real", "1 1 1\n2 1 1", "Line 3: Row index out of bounds"),
        ("coordinate real", "2 2 2\n1 1 1", "Truncated"),
        ("coordinate integer", f"1 1 2\n1 1 {2**63 - 1}\n1 1 5", "does not fit 64 bits"),
        ("array real", "0 2", [[], []]),
    ],
)
def test_entries_are_read_whole_or_refused(s, kind, body, outcome):
    Path("a.mtx").write_text(f"%%MatrixMarket matrix {kind} general\n{body}")
    if isinstance(outcome, list):
        assert s.eval(ROWS.format("a.mtx")) == outcome
        return
    with pytest.raises(schemecu.SchemeError, match=outcome):
        s.eval(ROWS.format("a.mtx"))
