"""Mixed-precision code that names CUDA, with nothing redirected."""

import pytest
import torch

from oracle import DEVICE

pytestmark = pytest.mark.filterwarnings("ignore:`torch.cuda.amp:FutureWarning", "ignore:.*CUDA is not available")

LIBRARY = torch.library.Library("cuda_amp", "FRAGMENT")
NEEDS_CUDA = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


def product_dtype(device=DEVICE, dtype=torch.float32):
    x = torch.ones(2, 2, device=device, dtype=dtype)
    return (x @ x).dtype


def square(seen, **options):
    """A custom function for CUDA, which notes the dtypes of its input and of a product in each pass."""

    class Square(torch.autograd.Function):
        @staticmethod
        @torch.amp.custom_fwd(device_type="cuda", **options)
        def forward(ctx, x):
            seen.extend([x.dtype, product_dtype(x.device)])
            return x @ x

        @staticmethod
        @torch.amp.custom_bwd(device_type="cuda")
        def backward(ctx, gradient):
            seen.append(product_dtype(gradient.device))
            return gradient

    return Square.apply


@pytest.mark.parametrize(
    ("make", "from_half"),
    [
        (lambda: torch.autocast("cuda", enabled=False), torch.float16),
        (lambda: torch.cuda.amp.autocast(False), torch.float16),
        (lambda: torch.autocast("cuda", torch.float32), torch.float32),
        (lambda: torch.autocast(DEVICE, torch.float32), torch.float32),
    ],
)
def test_a_region_of_full_precision(make, from_half):
    with torch.autocast(DEVICE, torch.bfloat16):
        with make():
            assert (product_dtype(), product_dtype(dtype=torch.float16)) == (torch.float32, from_half)
        assert make()(product_dtype)() == torch.float32
        with pytest.raises(ZeroDivisionError), make():
            _ = 1 / 0
        assert product_dtype() == torch.bfloat16
    assert not torch.is_autocast_enabled(DEVICE)


def test_a_region_of_half_precision_changes_nothing():
    with torch.autocast("cuda"):
        assert product_dtype() == torch.float32
    with torch.autocast(DEVICE, torch.bfloat16), torch.autocast("cuda"):
        assert product_dtype() == torch.bfloat16


@pytest.mark.parametrize(
    ("options", "expected"),
    [({"cast_inputs": torch.float32}, [torch.float32] * 3), ({}, [torch.float16, torch.bfloat16, torch.bfloat16])],
)
@pytest.mark.parametrize("on_for_cuda", [False, True])
def test_custom_functions(options, expected, on_for_cuda):
    seen, x = [], torch.ones(2, 2, device=DEVICE, dtype=torch.float16, requires_grad=True)
    function = square(seen, **options)
    with torch.autocast("cuda", enabled=on_for_cuda), torch.autocast(DEVICE, torch.bfloat16):
        y = function(x)
    y.sum().backward()
    function(x).sum().backward()
    assert seen == [*expected, torch.float16, torch.float32, torch.float32]


def test_a_model_that_was_imported_before_ingot(run_python):
    script = """
        import torch
        class Exact(torch.autograd.Function):
            @staticmethod
            @torch.cuda.amp.custom_fwd(cast_inputs=torch.float32)
            def forward(ctx, x):
                return x @ x
        exact = torch.autocast("cuda", enabled=False)(torch.mm)

        import torch_ingot
        x = torch.ones(2, 2, device="ingot")
        with torch.autocast("ingot"):
            print(Exact.apply(x.half()).dtype, exact(x, x).dtype, (x @ x).dtype)
    """
    assert run_python(script, TORCH_DEVICE_BACKEND_AUTOLOAD="0") == "torch.float32 torch.float32 torch.float16"


def test_compiled_and_scripted_models():
    class Exact(torch.autograd.Function):
        @staticmethod
        @torch.amp.custom_fwd(device_type="cuda", cast_inputs=torch.float32)
        def forward(ctx, x):
            return x @ x

        @staticmethod
        @torch.amp.custom_bwd(device_type="cuda")
        def backward(ctx, gradient):
            return gradient

    def model(x):
        with torch.autocast("cuda", enabled=False):
            exact = x @ x
        return exact, x @ x

    x = torch.ones(2, 2, device=DEVICE, requires_grad=True)
    with torch.autocast(DEVICE):
        results = torch.compile(lambda x: (Exact.apply(x.half()), *model(x)), fullgraph=True, backend="aot_eager")(x)
    assert [y.dtype for y in results] == [torch.float32, torch.float32, torch.float16]
    assert torch.jit.script(model)(x)[0].tolist() == [[2, 2], [2, 2]]


def test_the_rule_of_a_custom_op():
    @torch.library.custom_op("cuda_amp::same", mutates_args=())
    def same(x: torch.Tensor) -> torch.Tensor:
        return x.clone()

    x = torch.ones(1, device=DEVICE, dtype=torch.float16)
    LIBRARY.define("other(Tensor x) -> Tensor")
    LIBRARY.impl("other", torch.clone, "CompositeExplicitAutograd")
    same.register_autocast("cuda", torch.float32)
    torch.library.register_autocast(torch.ops.cuda_amp.other.default, "cuda", torch.float32, lib=LIBRARY)
    with torch.autocast(DEVICE):
        assert same(x).dtype == torch.ops.cuda_amp.other(x).dtype == torch.float32
    assert same(x).dtype == torch.float16
    same._lib._destroy()
    assert "cuda_amp::same" not in torch._C._dispatch_get_all_op_names()


@pytest.mark.parametrize("make", [torch.amp.GradScaler, lambda **options: torch.cuda.amp.GradScaler(**options)])
def test_a_scaler_that_names_no_device(make):
    loss = torch.ones((), device=DEVICE)
    assert make(init_scale=8.0).scale(loss).item() == 8
    assert make(enabled=False).scale(loss).item() == 1


@NEEDS_CUDA
def test_cudas_tensors_are_treated_as_ever():
    seen, x = [], torch.ones(2, 2, device="cuda", dtype=torch.float16)
    function = square(seen, cast_inputs=torch.float32)
    with torch.autocast(DEVICE):
        function(x)
        with torch.autocast("cuda", torch.bfloat16):
            function(x)
            with torch.autocast(DEVICE, enabled=False):
                seen.append(product_dtype("cuda"))
            with torch.autocast("cuda", enabled=False):
                seen.append(product_dtype("cuda"))
    assert seen == [torch.float16, torch.float32, torch.float32, torch.float32, torch.bfloat16, torch.float32]
    assert torch.amp.GradScaler()._device == "cuda"


def test_the_devices_own_names():
    layer, scaler = torch.nn.Linear(4, 4, device=DEVICE), torch.ingot.amp.GradScaler(init_scale=8)
    with torch.ingot.amp.autocast():
        out = layer(torch.ones(1, 4, device=DEVICE))
    scaler.scale(out.sum()).backward()
    assert (out.dtype, layer.bias.grad.tolist()) == (torch.half, [8] * 4)
