"""What op_db's small matrices miss: sizes that cross panels and blocks, many matrices, and failures."""

import pytest
import torch
from torch import linalg

from oracle import DEVICE, INF, NAN, assert_matches_cpu, layouts, name_of, sample

WIDE = [torch.float64, torch.complex128]
# Double leaves no doubt about a pivot, and shows a wrong term however small it is.
TOLERANCE = 1e-9


def check(function, *arguments):
    assert_matches_cpu(function, *arguments, tolerance=TOLERANCE)


def positive_definite(*shape, dtype=torch.float64):
    a = sample(*shape, dtype=dtype)
    return a @ a.mH / shape[-1] + torch.eye(shape[-1])


@pytest.mark.parametrize("dtype", WIDE, ids=name_of)
@pytest.mark.parametrize("upper", [False, True])
def test_cholesky(dtype, upper):
    a = positive_definite(2, 133, 133, dtype=dtype)
    unread = torch.full_like(a, NAN).tril(-1) if upper else torch.full_like(a, NAN).triu(1)
    check(lambda a: linalg.cholesky_ex(a, upper=upper), a + unread)
    factor = linalg.cholesky(a, upper=upper)
    check(lambda b, factor: torch.cholesky_solve(b, factor, upper), sample(133, 3, dtype=dtype), factor + unread)
    check(lambda factor: torch.cholesky_inverse(factor, upper), factor[0, :70, :70])


def test_cholesky_reports_the_first_bad_minor():
    a = positive_definite(4, 70, 70)
    a[1, 3, 3] = a[1, 66, 66] = a[2, 66, 66] = -1
    a[3, 69, 69] = NAN
    assert linalg.cholesky_ex(a.to(DEVICE)).info.tolist() == [0, 4, 67, 70]
    with pytest.raises(linalg.LinAlgError, match=r"Batch element 1.*minor of order 4"):
        linalg.cholesky(a.to(DEVICE))


@pytest.mark.parametrize("dtype", WIDE, ids=name_of)
@pytest.mark.parametrize("shape", [(2, 101, 100), (64, 64), (70, 150), (3, 70), (600, 20)], ids=str)
def test_lu_and_qr(shape, dtype):
    a = sample(*shape, dtype=dtype)
    check(linalg.lu_factor_ex, a)
    if dtype.is_complex and shape == (70, 150):
        return  # at this size MKL, unlike LAPACK, leaves the last diagonal element of R complex
    check(torch.geqrf, a)
    check(linalg.qr, a)


def test_columns_too_tall_for_a_team():
    a = sample(2, 16386, 4, dtype=torch.complex128)
    check(linalg.lu_factor_ex, a)
    check(torch.geqrf, a)


@pytest.mark.parametrize("shape", [(5, 5), (70, 70), (16385, 2)], ids=str)
def test_lu_without_pivoting(shape):
    a = sample(*shape, dtype=torch.float64) + 20 * torch.eye(*shape)
    a[1, 0] = 30
    lu, pivots, info = (t.cpu() for t in linalg.lu_factor_ex(a.to(DEVICE), pivot=False))
    assert pivots.tolist() == list(range(1, shape[1] + 1))
    assert info == 0
    torch.testing.assert_close((lu.tril(-1) + torch.eye(*shape)) @ lu[: shape[1]].triu(), a)


def test_singular_matrices():
    a = sample(3, 70, 70, dtype=torch.float64)
    a[1, :, 40] = a[1, :, 68] = a[2, :, 68] = 0
    check(linalg.lu_factor_ex, a)
    with pytest.raises(linalg.LinAlgError, match=r"Batch element 1.*singular"):
        linalg.inv(a.to(DEVICE))
    twice = sample(6, 6, dtype=torch.float64)[[0, 1, 2, 3, 4, 1]]
    assert linalg.lu_factor_ex(twice.to(DEVICE)).info.item() == 6


@pytest.mark.parametrize("dtype", WIDE, ids=name_of)
@pytest.mark.parametrize("left", [False, True])
@pytest.mark.parametrize("flag", [False, True])
def test_solves(dtype, left, flag):
    a = sample(2, 1, 130, 130, dtype=dtype) / 30 + torch.eye(130)
    b = sample(2, 130, 3, dtype=dtype) if left else sample(2, 3, 130, dtype=dtype)
    check(lambda a, b: linalg.solve_triangular(a.mH, b, upper=flag, left=left, unitriangular=flag == left), a, b)
    check(lambda *args: linalg.lu_solve(*args, left=left, adjoint=flag), *linalg.lu_factor(a.flip(-1)), b)


def test_triangular_solve_reads_any_view():
    b = sample(66, 2, dtype=torch.complex128)
    for a in layouts(sample(66, 66, dtype=torch.complex128) / 30 + torch.eye(66)):
        check(lambda a, b: linalg.solve_triangular(a.conj(), b.conj(), upper=True), a, b)
        check(lambda a, b: linalg.solve_triangular(torch._neg_view(a), b, upper=False), a, b)


@pytest.mark.parametrize("dtype", WIDE, ids=name_of)
def test_blocks_of_reflectors(dtype):
    a = sample(140, 131, dtype=dtype)
    a[:, 0] = torch.eye(140)[0]  # needs no reflection, so its tau is 0
    check(lambda a: linalg.qr(a, "complete"), a)
    reflectors, tau = torch.geqrf(a)
    check(linalg.householder_product, reflectors, tau[:70])
    c = sample(140, 5, dtype=dtype)
    for adjoint in (False, True):
        check(torch.ormqr, reflectors, tau, c, True, adjoint)
        check(torch.ormqr, reflectors, tau, c.mT, False, adjoint)


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_qr_neither_overflows_nor_underflows(scale):
    a = sample(6, 4) * scale
    for got, want in zip(torch.geqrf(a.to(DEVICE)), torch.geqrf(a), strict=True):
        torch.testing.assert_close(got.cpu(), want, rtol=1e-4, atol=0)


@pytest.mark.parametrize("dtype", WIDE, ids=name_of)
@pytest.mark.parametrize("shape", [(90, 70), (70, 90), (4, 4), (0, 3)], ids=str)
def test_least_squares(shape, dtype):
    def solve(a, b):
        return linalg.lstsq(a, b, driver="gels" if a.is_cpu else None)

    check(solve, sample(2, 1, *shape, dtype=dtype), sample(1, 2, shape[0], 3, dtype=dtype, seed=1))


@pytest.mark.parametrize("dtype", [torch.float32, torch.complex128], ids=name_of)
@pytest.mark.parametrize("shape", [(12, 7), (7, 12), (80, 70), (5, 5)], ids=str)
def test_least_squares_at_any_rank(shape, dtype):
    rows, columns = shape
    wide = torch.promote_types(dtype, torch.float64)
    factors = [(sample(rows, rank, dtype=wide), sample(rank, columns, dtype=wide, seed=1)) for rank in (0, 1, 3, 200)]
    a, b = torch.stack([u @ v for u, v in factors]), sample(4, rows, 2, dtype=wide, seed=2)
    got = linalg.lstsq(a.to(DEVICE, dtype), b.to(DEVICE, dtype))
    want = linalg.pinv(a, rtol=1e-10) @ b
    torch.testing.assert_close(got.solution.cpu(), want.to(dtype))
    if rows > columns:
        squares = (a @ want - b).abs().square().sum(-2)
        torch.testing.assert_close(got.residuals.cpu(), squares.to(dtype.to_real()), rtol=1e-5, atol=0)


def test_least_squares_keeps_small_columns_unless_rcond_drops_them():
    a, x = sample(3000, 2) * torch.tensor([1, 1e-9]), torch.tensor([[2.0], [3e9]])
    torch.testing.assert_close(linalg.lstsq(a.to(DEVICE), (a @ x).to(DEVICE)).solution.cpu(), x, rtol=1e-5, atol=0)
    dropped = linalg.lstsq(a.to(DEVICE), (a @ x).to(DEVICE), rcond=1e-3).solution
    torch.testing.assert_close(dropped.cpu(), linalg.pinv(a, rtol=1e-3) @ (a @ x))


def test_the_inverse_of_a_singular_cholesky_factor_is_refused():
    factors = torch.stack([torch.eye(3), torch.diag(torch.tensor([1.0, 0, 0]))]).to(DEVICE)
    with pytest.raises(linalg.LinAlgError, match=r"Batch element 1.*diagonal element 2 is zero"):
        torch.cholesky_inverse(factors)


@pytest.mark.parametrize(("dtype", "hermitian"), [(torch.float64, False), *((torch.complex128, h) for h in (0, 1))])
@pytest.mark.parametrize("n", [9, 100])
def test_ldl_of_indefinite_matrices(n, dtype, hermitian):
    a = sample(4, n, n, dtype=dtype)
    a = a + (a.mH if hermitian else a.mT)
    a[0].fill_diagonal_(0)
    check(lambda a: linalg.ldl_factor_ex(a, hermitian=bool(hermitian)), a)
    factors = linalg.ldl_factor(a, hermitian=bool(hermitian))
    check(lambda *args: linalg.ldl_solve(*args, hermitian=bool(hermitian)), *factors, sample(4, n, 2, dtype=dtype))
    a[1, 5] = a[1, :, 5] = 0
    check(lambda a: linalg.ldl_factor_ex(a, hermitian=bool(hermitian)).info, a)


def test_many_small_matrices():
    a = sample(66000, 2, 2, dtype=torch.float64) / 8 + torch.eye(2).flip(0)
    check(linalg.inv, a)
    check(linalg.qr, a)
    check(linalg.cholesky, a @ a.mT)


@pytest.mark.parametrize("bad", [0, 4, -4])
def test_bad_pivots(bad):
    a = torch.eye(3, dtype=torch.float64).to(DEVICE)
    pivots = torch.tensor([1, bad, 3], dtype=torch.int32, device=DEVICE)
    for call in (torch.lu_unpack, lambda *args: linalg.lu_solve(*args, a), lambda *args: linalg.ldl_solve(*args, a)):
        with pytest.raises(RuntimeError, match="not between 1 and 3"):
            call(a, pivots)[0].cpu()


def test_matrix_exp_scales_each_matrix_by_itself():
    a = sample(5, 6, 6, dtype=torch.float64)
    a = (a - a.mT) * torch.tensor([0, 1e-3, 1, 30, 1000]).view(5, 1, 1)
    assert_matches_cpu(linalg.matrix_exp, a, tolerance=1e-11)
    a[1, 0, 0], a[2, 0, 0] = NAN, INF
    result = linalg.matrix_exp(a.to(DEVICE)).cpu()
    assert result[1:3].isnan().all()
    torch.testing.assert_close(result[3:], linalg.matrix_exp(a[3:]))


def test_linear_combination():
    check(torch._compute_linear_combination, sample(3, 4, 5, dtype=torch.complex128), sample(2, 3, dtype=torch.float64))


@pytest.mark.skipif(not hasattr(linalg, "_powsum"), reason="this version of PyTorch has no such op")
@pytest.mark.parametrize("order", [0, 1, 2, 3.5, -1, INF, -INF])
def test_powsum(order):
    a = sample(3, 40)
    a[0, 0] = 0
    assert_matches_cpu(lambda a: linalg._powsum(a, order, 1), a)
