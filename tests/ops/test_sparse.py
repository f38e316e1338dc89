"""What models do with sparse tensors, none of which falls back."""

import io

import pytest
import torch
from torch import nn

from oracle import DEVICE, indices, name_of, sample, whole

pytestmark = pytest.mark.filterwarnings("ignore:Sparse")

LAYOUTS = pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr, torch.sparse_csc], ids=name_of)


def assert_same_on_both(function):
    for got, want in zip(function(DEVICE), function("cpu"), strict=True):
        assert (got.device.type, got.layout) == (DEVICE, want.layout)
        torch.testing.assert_close(got.detach().cpu().to_dense(), want.detach().to_dense())


def repeated(device, *dense):
    """Not coalesced."""
    return torch.sparse_coo_tensor(indices(0, 5, 2, 40), whole(40, *dense), (5, 6, *dense)).to(device)


@LAYOUTS
def test_conversions_and_checkpoints(layout):
    def run(device):
        x = whole(2, 7, 5).relu()[0].to(device).to_sparse(layout=layout)
        torch.save(x, file := io.BytesIO())
        loaded = torch.load(io.BytesIO(file.getvalue()), map_location=device, weights_only=True)
        return x, loaded, x.to_dense(), x.to_sparse_csr(), x.to_sparse_coo(), x.t(), x.half(), x * 2, x.sum()

    assert_same_on_both(run)


def test_batches_of_compressed_matrices():
    x = torch.eye(4).expand(2, 3, 4, 4) * sample(2, 3, 1, 4)
    assert_same_on_both(lambda device: [(csr := x.to(device).to_sparse_csr()).to_dense(), csr.to_sparse_coo()])


@pytest.mark.parametrize("dense", [(), (3,)], ids=name_of)
def test_repeated_entries(dense):
    def run(device):
        x, full = repeated(device, *dense), whole(5, 6, *dense).to(device)
        y, merged = full.relu().to_sparse(2), x.coalesce()
        sums = x + y, x.sub(y, alpha=2), full + x, full.clone().add_(x, alpha=3), torch.sparse.sum(x, 0)
        return merged.indices(), merged.values(), *sums, x * y, x * full, full.sparse_mask(y), x.sparse_mask(y)

    assert_same_on_both(run)


@LAYOUTS
@pytest.mark.parametrize("width", [1, 6, 1100])
def test_a_graph_network(layout, width):
    def run(device):
        edges = whole(9, 7).relu().to_sparse(layout=layout).to(device).requires_grad_(layout != torch.sparse_csc)
        x = whole(7, width, seed=1).to(device).requires_grad_()
        y = torch.sparse.mm(edges, x)
        slopes = torch.autograd.grad(y.square().sum(), [x, edges][: 1 + edges.requires_grad])
        edges = edges.detach()
        return y, *slopes, edges @ x[:, 0], y.T @ edges, torch.addmm(y, edges, x, beta=2, alpha=3)

    assert_same_on_both(run)


@pytest.mark.parametrize("dtype", [torch.half, torch.complex64], ids=name_of)
def test_products_of_other_dtypes(dtype):
    a, b = whole(9, 7, dtype=dtype), whole(7, 8, dtype=dtype, seed=1)
    assert torch.equal((a.to(DEVICE).to_sparse_csr() @ b.to(DEVICE).conj()).cpu(), a @ b.conj())


@pytest.mark.parametrize(
    ("starts", "columns", "error"), [([0, 1, 2], [0, 5], IndexError), ([0, 1, 9], [0, 1], RuntimeError)]
)
def test_a_product_checks_its_indices(starts, columns, error):
    a = torch.sparse_csr_tensor(starts, columns, [1.0, 2.0], (2, 2), device=DEVICE, check_invariants=False)
    with pytest.raises(error, match="addmm"):
        (a @ torch.ones(2, 2, device=DEVICE)).cpu()


@pytest.mark.parametrize("kind", [torch.optim.SparseAdam, torch.optim.Adagrad, torch.optim.SGD], ids=name_of)
@pytest.mark.parametrize("table", [nn.Embedding, nn.EmbeddingBag], ids=name_of)
def test_sparse_embeddings_train(kind, table):
    def run(device):
        model = table.from_pretrained(sample(10, 4), freeze=False, sparse=True).to(device)
        optimizer = kind(model.parameters(), lr=0.1, **({"momentum": 0.9} if kind is torch.optim.SGD else {}))
        for step in range(3):
            model(indices(0, 10, 2, 4, seed=step).to(device)).square().sum().backward()
            optimizer.step()
        return model.weight, model.weight.grad

    assert_same_on_both(run)


def test_rare_ops_fall_back_and_are_counted(monkeypatch):
    with pytest.raises(NotImplementedError, match="sparse tensors"):
        torch.sparse.softmax(repeated(DEVICE), 1)
    monkeypatch.setenv("INGOT_FALLBACK", "silent")
    assert_same_on_both(
        lambda d: [torch.sparse.softmax(x := repeated(d), 1), x @ x.t(), x.to_sparse_csr().sum(0, True)]
    )
    assert torch.ingot.fallback_counts()["aten::_sparse_softmax"] > 0
