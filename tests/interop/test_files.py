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


RECORDS = """
  (define-record-type spot (make-spot across up) spot? (across across) (up up))
  (define-record-type mote (make-mote at lit? λ) mote? (at at) (lit? lit?) (λ λ))
  (define motes (array-generate '(2 2) (lambda (i j) (make-mote (make-spot (->f32 i) j) (= i j) (* j 0.5)))))
  (define (parts a)
    (array->list (array-map (lambda (m) (if (lit? m) (+ (across (at m)) (λ m)) (up (at m)))) a)))
  (save-npy "motes.npy" motes)"""


@pytest.mark.parametrize("types", ["", "mote", "'mote", "mote spot"])
def test_records_go_there_and_back(io, types):
    io.eval(RECORDS)
    back = io.eval(f'(define back (load-npy "motes.npy" {types})) back')
    assert (back.dtype, back.tolist()) == (io["motes"].dtype, io["motes"].tolist())
    assert io.eval("(parts back)") == [[0, 1], [0, 1.5]]


def test_fields_are_matched_by_name(io):
    io.eval("""
      (define-record-type place (make-place east north) place? (east east) (north north))
      (define-record-type speed (make-speed east north) speed? (east eastward) (north northward))
      (define-record-type ship (make-ship where how) ship? (where where) (how how))""")
    pair = np.dtype([("north", ">f2"), ("east", "i8")], align=True)
    np.save("ships.npy", np.array([((1, 2), (3, 4))], [("how", pair), ("where", pair)]))
    io.eval('(define one (array-ref (load-npy "ships.npy" ship place speed) 0))')
    assert io.eval("(list (east (where one)) (north (where one)) (eastward (how one)))") == [4, 3, 2]
    np.save("plain.npy", TABLE)
    np.save("rows.npy", np.zeros(1, [("row", "f4", 3)]))
    np.save("words.npy", np.zeros(1, [("word", "U3")]))
    for arguments, complaint in {
        '"ships.npy" ship': "those of place and of speed",
        '"ships.npy" place': r"have the fields \(how where\), and place has \(east north\)",
        '"ships.npy" 5': "expected a record type",
        '"plain.npy" ship': "no records",
        '"rows.npy"': "field row is an array",
        '"words.npy"': "U3 in the field word",
    }.items():
        with pytest.raises(schemecu.SchemeError, match=complaint):
            io.eval(f"(load-npy {arguments})")


@pytest.mark.parametrize(("count", "shape"), [(2, (0, 2)), (2, ()), (1000, (2,))])
def test_records_need_no_type_of_the_programs(io, count, shape):
    records = np.ones(shape, [(f"column {each}", "u2") for each in range(count)])
    np.save("in.npy", records)
    io.eval('(save-npy "out.npy" (load-npy "in.npy"))')
    back = np.load("out.npy", max_header_size=1 << 20)
    assert (back.dtype, back.shape, back.tolist()) == (records.dtype, shape, records.tolist())


def test_what_cannot_be_loaded_is_a_file_error(io, tmp_path):
    np.save("objects.npy", np.array([{}]))
    np.save("times.npy", np.zeros(2, "m8[s]"))
    np.savez("several.npz", TABLE)
    whole = (tmp_path / "times.npy").read_bytes()
    (tmp_path / "short.npy").write_bytes(whole[:-1])
    (tmp_path / "damaged.npy").write_bytes(whole.replace(b"}", b"("))
    (tmp_path / "untyped.npy").write_bytes(whole.replace(b"'<m8[s]'", b"()      "))
    for name, complaint in {
        "untyped.npy": "header",
        "objects.npy": "pickled",
        "times.npy": "timedelta64",
        "several.npz": "not a .npy",
        "short.npy": "(2,)",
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
