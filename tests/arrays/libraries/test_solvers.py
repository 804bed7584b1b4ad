"""Solvers and factorisations, against NumPy. Where signs are free, the factors are multiplied back."""

import numpy as np
import pytest

from schemecu.values.errors import SchemeError

types = pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
SQUARE = [(1, 1), (5, 5), (70, 70), (3, 4, 4), (2, 1, 40, 40), (0, 0), (0, 3, 3)]
OBLONG = [(7, 3), (3, 7), (2, 5, 3), (2, 3, 5), (2, 40, 35), (3, 0), (0, 3)]


def adjoint(a):
    return a.mT.conj()


def identity_like(a):
    return np.broadcast_to(np.eye(a.shape[-1], dtype=a.dtype), a.shape)


def definite(a):
    return a @ adjoint(a) + a.shape[-1] * identity_like(a)


@types
def test_solve(run, normal, assert_close, dtype):
    for shape in SQUARE:
        a, size = normal(shape, dtype), shape[-1]
        a += (3 + size) * identity_like(a)
        for sides in [(size,), (size, 3), (size, 0), (*shape[:-1], 2), (2, 1, 1, size, 1)]:
            b = normal(sides, dtype)
            assert_close(run("(array-solve a b)", a=a, b=b), np.linalg.solve(a, b))


@types
def test_least_squares(run, normal, assert_close, dtype):
    for shape in [(9, 3), (3, 9), (4, 4), (500, 2), (0, 2), (2, 0)]:
        for sides in [shape[:1], (shape[0], 2)]:
            a, b = normal(shape, dtype), normal(sides, dtype)
            assert_close(run("(array-least-squares a b)", a=a, b=b), np.linalg.lstsq(a, b)[0])


def test_least_squares_gives_the_shortest_solution_and_keeps_small_columns(run, assert_close):
    assert_close(run("(array-least-squares a b)", a=np.ones((3, 2)), b=np.full(3, 4.0)), np.full(2, 2.0))
    a = np.stack([np.ones(100_000), np.linspace(-1e-3, 1e-3, 100_000)], 1).astype("f4")
    assert_close(run("(array-least-squares a b)", a=a, b=a[:, 1].copy()), np.array([0, 1], "f4"))


@types
def test_cholesky_and_eigh_read_the_lower_triangle(run, normal, assert_close, dtype):
    for shape in SQUARE:
        a = definite(normal(shape, dtype))
        assert_close(run("(array-cholesky a)", a=np.tril(a)), np.linalg.cholesky(a))
        values, vectors = run("(array-eigh a)", a=np.tril(a))
        assert_close(values, np.linalg.eigvalsh(a))
        assert_close(vectors * values[..., None, :] @ adjoint(vectors), a)


@types
@pytest.mark.parametrize("mode", ["reduced", "complete"])
def test_qr_and_svd(run, normal, assert_close, dtype, mode):
    for shape in SQUARE + OBLONG:
        a, rank = normal(shape, dtype), min(shape[-2:])
        q, r = run(f"(array-qr a '{mode})", a=a)
        assert [q.shape, r.shape] == [each.shape for each in np.linalg.qr(a, mode)]
        assert_close(q @ np.triu(r), a)
        assert_close(r, np.triu(r))
        u, s, v = run(f"(array-svd a '{mode})", a=a)
        wanted = np.linalg.svd(a, full_matrices=mode == "complete")
        assert [u.shape, v.shape] == [wanted.U.shape, wanted.Vh.shape]
        assert_close(s, wanted.S)
        assert_close(u[..., :rank] * s[..., None, :] @ v[..., :rank, :], a)
        for product in (adjoint(q) @ q, adjoint(u) @ u, v @ adjoint(v)):
            assert_close(product, identity_like(product))


def test_the_default_modes_and_types_are_numpys(run, assert_close):
    a = np.array([[1, 2], [3, 4], [5, 7]])
    assert [(x.dtype, x.shape) for x in run("(array-qr a)", a=a)] == [("f8", (3, 2)), ("f8", (2, 2))]
    assert [x.shape for x in run("(array-svd a)", a=a)] == [(3, 3), (2,), (2, 2)]
    assert_close(run("(array-solve a b)", a=a[:2].astype("f4"), b=np.array([5.0, 11])), np.array([1.0, 2]))


@types
def test_a_singular_matrix_is_an_error_even_if_rounding_hides_it(run, normal, dtype):
    deficient = [normal((n, n - 1), dtype) @ normal((n - 1, n), dtype) for n in (2, 3, 10, 60, 300)]
    stack = np.stack([np.eye(3), np.arange(1, 10).reshape(3, 3) / 10])
    for a in [np.zeros((2, 2)), np.ones((2, 2)), np.arange(1, 10).reshape(3, 3), stack, *deficient]:
        for b in (np.ones(a.shape[-1]), np.zeros(a.shape[-1]), a[..., :1]):
            with pytest.raises(SchemeError, match=r"array-solve: .* is singular"):
                run("(array-solve a b)", a=a.astype(dtype), b=b.astype(dtype))


@types
def test_a_singular_matrix_with_no_small_pivot_is_an_error(run, random, dtype):
    lower = np.eye(60) + np.tril(random.uniform(-0.1, 0.1, (60, 60)), -1)
    a = (lower @ (np.eye(60) - np.triu(np.ones((60, 60)), 1))).astype(dtype)
    with pytest.raises(SchemeError, match=r"array-solve: .* is singular"):
        run("(array-solve a b)", a=a, b=a[:, 0].copy())


@types
def test_a_badly_scaled_matrix_is_not_singular(run, dtype):
    for rows in ([[1, 0], [0, 1e-20]], [[1, 1e-20], [1, 2e-20]], [[1e17, 1, 0], [1e17, 2, 0], [0, 1, 1]]):
        a, b = np.array(rows, dtype), np.arange(1, 1 + len(rows), dtype=dtype)
        found = run("(array-solve a b)", a=a, b=b)
        np.testing.assert_allclose(a @ found, b, atol=1e-5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(array-cholesky (matrix '((1 2) (2 1))))", "the matrix is not positive definite"),
        ("(array-cholesky (matrix '(((1)) ((0)))))", "a matrix of the stack is not positive definite"),
        ("(array-svd (matrix '((1 +inf.0))))", "has an element that is NaN or infinite"),
        ("(array-solve (matrix '((+nan.0))) (f64vector 1))", "has an element that is NaN or infinite"),
        ("(array-solve (matrix '((1 0) (0 +inf.0))) (f64vector 1 1))", "NaN or infinite"),
        ("(array-eigh (matrix '((1 2))))", "expected a square matrix, got the shape (1 2)"),
        ("(array-qr (f64vector 1))", "expected a matrix, got the shape (1)"),
        ("(array-qr (matrix '((1))) 'thin)", "expected the symbol reduced or complete"),
        ("(array-solve (matrix '((1))) (f64vector 1 2))", "the shapes (1 1) and (2) disagree"),
        ("(array-solve (matrix '(((1)) ((1)))) (array-fill '(3 1 1) 1.0))", "(2 1 1) and (3 1 1) disagree"),
        ("(array-least-squares (matrix '(((1)))) (f64vector 1))", "expected one system"),
        ("(let ((a (matrix '((1))))) (array-generate 2 (lambda (i) (array-ref (array-cholesky a) 0 0))))",
         "array-cholesky cannot run inside"),
    ],
)  # fmt: skip
def test_bad_operands_are_named(scheme, failure, text, message):
    scheme("(define (matrix rows) (list->array 'f64 rows))")
    assert message in failure(text).message
