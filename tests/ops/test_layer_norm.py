import pytest
import torch
import torch.nn.functional as F

from oracle import DEVICE, FLOATS, assert_matches_cpu, layouts, name_of, sample


def parameters(*shape, dtype=torch.float32):
    return [sample(*shape, dtype=dtype, seed=seed).requires_grad_() for seed in (1, 2)]


@pytest.mark.parametrize("shape", [(3, 1), (300, 6), (33, 64), (2, 1031), (2, 4096), (4, 5, 3, 8)], ids=name_of)
def test_outputs_statistics_and_gradients(shape):
    normalized = shape[len(shape) // 2 :]
    for x in layouts(sample(*shape) * 2 + 1):
        arguments = x.detach().requires_grad_(), normalized, *parameters(*normalized), 1e-3
        assert_matches_cpu(torch.native_layer_norm, *arguments, wide=True, tolerance=3e-6)


@pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
def test_every_dtype(dtype):
    x = sample(70, 48, dtype=dtype).requires_grad_()
    assert_matches_cpu(F.layer_norm, x, (48,), *parameters(48, dtype=dtype), wide=True)


def test_float_parameters_with_bfloat16_input():
    assert_matches_cpu(
        F.layer_norm, sample(9, 48, dtype=torch.bfloat16).requires_grad_(), (48,), *parameters(48), wide=True
    )


def test_absent_and_frozen_parameters():
    x, (weight, bias) = sample(9, 16).requires_grad_(), parameters(16)
    for arguments in ((x, None, None), (x, weight, None), (x, None, bias), (x.detach(), weight, bias.detach())):
        assert_matches_cpu(lambda t, w, b: F.layer_norm(t, (16,), w, b), *arguments)


def test_large_mean_does_not_cancel():
    assert_matches_cpu(F.layer_norm, sample(4, 256) + 1000, (256,), wide=True, tolerance=1e-4)


def test_empty():
    assert_matches_cpu(F.layer_norm, sample(0, 8).requires_grad_(), (8,), *parameters(8))
    assert_matches_cpu(F.layer_norm, sample(3, 0).requires_grad_(), (0,), *parameters(0))


@pytest.mark.parametrize("shape", [(300, 6), (2, 1031), (4, 5, 3, 8), (0, 8)], ids=name_of)
def test_rms_norm(shape):
    normalized = shape[len(shape) // 2 :]
    for x in layouts(sample(*shape) * 2 + 1):
        for weight in (None, parameters(*normalized)[0]):
            arguments = x.detach().requires_grad_(), normalized, weight, 1e-3
            assert_matches_cpu(F.rms_norm, *arguments, wide=True, tolerance=3e-6)


@pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
def test_rms_norm_of_every_dtype_and_its_default_epsilon(dtype):
    x, weight = sample(9, 48, dtype=dtype), parameters(48, dtype=dtype)[0]
    assert_matches_cpu(F.rms_norm, x.requires_grad_(), (48,), weight, 1e-6, wide=True)
    assert_matches_cpu(F.rms_norm, x.detach() * 1e-3, (48,))


def test_rms_norm_is_fused_and_differentiable_twice():
    x = sample(3, 8).to(DEVICE).requires_grad_()
    assert "FusedRmsNorm" in F.rms_norm(x, (8,)).grad_fn.name()

    def gradient(t):
        return torch.autograd.grad(F.rms_norm(t, (8,))[:, 0].sum(), t, create_graph=True)

    assert_matches_cpu(gradient, sample(3, 8).requires_grad_())


def test_bad_arguments_are_refused():
    x = torch.ones(2, 4, device=DEVICE)
    with pytest.raises(RuntimeError, match="normalized_shape"):
        F.layer_norm(x, (5,))
    with pytest.raises(RuntimeError, match="Half"):
        F.layer_norm(x, (4,), x[0].half())
    with pytest.raises(RuntimeError, match="same device"):
        F.layer_norm(x, (4,), torch.ones(4))
