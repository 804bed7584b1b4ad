"""`(schemecu io)`."""

import os

import numpy as np
import pytest

import schemecu

TABLE = np.arange(6).reshape(2, 3)


@pytest.fixture
def io(s, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    s.eval("(import (schemecu io))")
    return s


@pytest.mark.parametrize(
    "array",
    [TABLE.astype("f4"), np.asfortranarray(TABLE.astype(">f8")), TABLE.astype(">u2"), TABLE % 2 == 1,
     TABLE.astype("f2"), np.zeros((0, 3), "i1"), np.array(2.5)],
    ids=["f32", "Fortran", "big-endian", "bool", "f16", "empty", "rank 0"],
)  # fmt: skip
def test_npy_files_go_there_and_back(io, array):
    np.save("in.npy", array)
    io.eval('(define a (load-npy "in.npy")) (save-npy "out" a)')
    back = np.load("out")
    assert (back.shape, back.dtype.kind, back.tolist()) == (array.shape, array.dtype.kind, array.tolist())
    assert io.eval("(array->list (array-map values a))") == array.tolist()


def test_what_cannot_be_loaded_is_a_file_error(io, tmp_path):
    np.save("objects.npy", np.array([{}]))
    np.save("complex.npy", np.zeros(2, complex))
    np.savez("several.npz", TABLE)
    whole = (tmp_path / "complex.npy").read_bytes()
    (tmp_path / "short.npy").write_bytes(whole[:-1])
    (tmp_path / "damaged.npy").write_bytes(whole.replace(b"}", b"("))
    (tmp_path / "untyped.npy").write_bytes(whole.replace(b"'<c16'", b"()    "))
    for name, complaint in {
        "untyped.npy": "header",
        "objects.npy": "pickled",
        "complex.npy": "complex128",
        "several.npz": "not a .npy",
        "short.npy": "read",
        "damaged.npy": "header",
        "absent.npy": "No such file",
    }.items():
        message = io.eval(f'(guard (e ((file-error? e) (error-object-message e))) (load-npy "{name}"))')
        assert message.startswith(f"load-npy: {name}: ")
        assert complaint in message


def test_pictures(io):
    image = pytest.importorskip("PIL.Image")
    io.eval("""(save-image "grey.png" (vector->array (f32vector -1 0.5 2 +nan.0) '(2 2)))
               (save-image "colour.PNG" (vector->array (s32vector 1 2 300) '(1 1 3)))""")
    with image.open("grey.png") as grey, image.open("colour.PNG") as colour:
        assert (np.asarray(grey).tolist(), np.asarray(colour).tolist()) == (
            [[0, 128], [255, 0]],
            [[[1, 2, 255]]],
        )


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        ("""(save-image "kept.jpg" (vector->array (u8vector 1 2 3 4) '(1 1 4)))""", "RGBA"),
        ('(save-image "kept.jpg" (u8vector 1))', "expected the shape"),
        ('(save-image "kept.what" (u8vector 1))', "names no format"),
        ("""(save-npy "kept.jpg" '(1 2))""", "save-npy: expected a numeric vector"),
        ('(save-npy "kept.jpg" (array-map (lambda (x) (quotient 1 x)) (s32vector 0)))', "by zero"),
        ('(save-npy "no/folder" (u8vector))', "No such file"),
        ('(save-npy "." (u8vector))', "Is a directory"),
    ],
)
def test_a_failed_save_changes_nothing(io, tmp_path, call, complaint):
    pytest.importorskip("PIL")
    (tmp_path / "kept.jpg").write_text("before")
    with pytest.raises(schemecu.SchemeError, match=complaint):
        io.eval(call)
    assert (os.listdir(), (tmp_path / "kept.jpg").read_text()) == (["kept.jpg"], "before")


def test_pipes_and_long_names(io):
    name, (reading, writing) = "n" * 255, os.pipe()
    io.eval(f'(save-npy "/dev/fd/{writing}" (u8vector 1 2))')
    os.close(writing)
    io.eval(f'(save-npy "{name}" (load-npy "/dev/fd/{reading}"))')
    os.close(reading)
    assert np.load(name).tolist() == [1, 2]
