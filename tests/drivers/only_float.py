"""A device with neither float16 arithmetic nor float64. test_poor_devices.py runs this with both masked."""

import copy
import os
from fractions import Fraction
from unittest import mock

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import shader
import zoo
from oracle import DEVICE, INF, NAN

NEVER_REFUSED_FOR = "float16", "float64"
HALVES = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(torch.float16)
BITS = {2: torch.int16, 4: torch.int32, 8: torch.int64}
TYPES = {torch.float16: "half", torch.bfloat16: "bfloat", torch.float32: "float", torch.float64: "double"}


@pytest.fixture(autouse=True)
def masked():
    assert not {"float16", "float64"} & torch.ingot.get_device_properties().features
    torch.manual_seed(0)


@pytest.fixture
def fallbacks():
    """Allows the fallback, and returns a function that lists the ops that have taken it since."""
    before = torch.ingot.fallback_counts()
    with mock.patch.dict(os.environ, INGOT_FALLBACK="silent"):
        yield lambda: {op for op, count in torch.ingot.fallback_counts().items() if count != before.get(op)}


def assert_same_bits(got, want):
    assert torch.equal(got.isnan(), want.isnan())
    assert torch.equal(*(x.nan_to_num(0, INF, -INF).view(BITS[x.itemsize]) for x in (got, want)))


def assert_like_the_cpu(function, **tolerances):
    got, want = function(DEVICE), function("cpu")
    assert all(tensor.device.type == DEVICE for tensor in torch.utils._pytree.tree_leaves(got))
    torch.testing.assert_close(got, want, check_device=False, equal_nan=True, **tolerances)


def random_bits(dtype, count=2**16):
    return torch.randint(256, (count * dtype.itemsize,), dtype=torch.uint8).view(dtype)


def around_ties(narrow, wide):
    """Values of `narrow`, the midpoints between each and the next, and those midpoints' neighbours in `wide`."""
    middles = (narrow.to(wide) + (narrow.view(BITS[narrow.itemsize]) + 1).view(narrow.dtype).to(wide)) / 2
    neighbours = [middles.nextafter(torch.tensor(end, dtype=wide)) for end in (-INF, INF)]
    specials = torch.tensor([0.0, -0.0, INF, -INF, NAN, 65519.9, 65520, 3.4028235677e38, 3.4028235678e38], dtype=wide)
    return torch.cat([narrow.to(wide), middles, *neighbours, specials, random_bits(wide)])


def converted(x, dtype):
    return shader.apply(f"{TYPES[dtype]}(x)", TYPES[dtype], dtype, x=(TYPES[x.dtype], x))


def test_conversions_of_half():
    assert_same_bits(converted(HALVES, torch.float32), HALVES.float())
    floats = around_ties(HALVES, torch.float32)
    assert_same_bits(converted(floats, torch.float16), floats.half())


@pytest.mark.filterwarnings("ignore:overflow encountered")
def test_conversions_of_double():
    floats = torch.cat([random_bits(torch.float32), torch.arange(-300, 300) * 2.0**-149, torch.tensor([INF, -0.0])])
    assert_same_bits(converted(floats, torch.float64), floats.double())
    doubles = around_ties(floats, torch.float64)
    assert_same_bits(converted(doubles, torch.float32), doubles.float())
    # PyTorch rounds twice, by way of float.
    doubles = around_ties(HALVES, torch.float64)
    assert_same_bits(converted(doubles, torch.float16), torch.from_numpy(doubles.numpy().astype("float16")))


@pytest.mark.parametrize("expression", ["a + b", "a - b", "a * b", "a / b", "-a", "(a * b) / a"])
def test_half_arithmetic_rounds_each_result(expression):
    a, b = HALVES, HALVES[torch.randperm(len(HALVES))]
    got = shader.apply(expression, "half", torch.float16, a=("half", a), b=("half", b))
    assert_same_bits(got, eval(expression, {"a": a, "b": b}))


def test_half_is_compared_and_classified():
    got = shader.apply("(x < 1.0h) + 2 * isnormal(x) + 4 * isinf(x)", "int", torch.int32, x=("half", HALVES))
    is_normal = HALVES.isfinite() & (HALVES.abs() >= 2.0**-14)
    assert got.tolist() == ((HALVES < 1) + 2 * is_normal + 4 * HALVES.isinf()).tolist()


def test_a_users_double_arithmetic_is_refused():
    library = torch.ingot.compile_shader("kernel void f(device double* x) { x[0] += 1; }")
    with pytest.raises(RuntimeError, match="double needs the feature 'float64'"):
        library.f(torch.ones(1, dtype=torch.float64, device=DEVICE))


SCALARS = {
    "power": lambda x: 10000.0**x,
    "complex power": lambda x: (2 + 1j) ** x,
    "power of integers": lambda x: 1.5 ** x.long(),
    "power of one element": lambda x: 3.0 ** x[2],
    "foreach power": lambda x: torch._foreach_pow(2.0, [x, x[1]]),
    "on the host": lambda x: x * torch.tensor(0.1, dtype=torch.float64),
    "on the device": lambda x: x.lerp(x * x, torch.tensor(0.1, dtype=torch.float64, device=x.device)),
    "isin": lambda x: torch.isin(0.5, x),
    "bucketize": lambda x: torch.bucketize(0.7, x),
    "ranges": lambda x: (torch.arange(0, 1, 0.1, device=x.device), torch.logspace(0, 1, 5, device=x.device)),
    "casts": lambda x: (x.double(), x.double().half(), (x * 1j).cdouble().conj().resolve_conj()),
    "moves": lambda x: torch.cat([x.double().flip(0), x.new_full([2], 0.1, dtype=torch.float64)])[x.long()],
}


@pytest.mark.parametrize("name", SCALARS)
def test_scalars_and_casts_stay_on_the_device(name):
    assert_like_the_cpu(lambda device: SCALARS[name](torch.arange(8.0, device=device) / 4))


@pytest.mark.parametrize(("start", "end", "steps"), [(4, -3, 50), (-7, 9, 12), (3, 2**62, 7), (5, 9, 1)])
def test_linspace_of_integers_is_exact(start, end, steps):
    exact = [int(start + Fraction((end - start) * i, max(steps - 1, 1))) for i in range(steps)]
    assert torch.linspace(start, end, steps, dtype=torch.int64, device=DEVICE).tolist() == exact


def test_printing():
    assert str(torch.arange(0, 1, 0.5, device=DEVICE) + 0.1) == "tensor([0.1000, 0.6000], device='ingot:0')"


def test_double_arithmetic_is_a_counted_fallback(fallbacks):
    x = torch.arange(4.0, device=DEVICE).double()
    assert x.exp().tolist() == x.cpu().exp().tolist()
    assert fallbacks() == {"aten::exp"}
    with mock.patch.dict(os.environ, INGOT_FALLBACK="error"), pytest.raises(NotImplementedError, match="no float64"):
        x.exp_()
    assert x.tolist() == [0, 1, 2, 3]
    with pytest.raises(RuntimeError, match="same device"):
        x + x.cpu()


DOUBLES = {
    "rotary table": lambda x: (1e4 ** -(torch.arange(0, 8, 2, dtype=torch.float64, device=x.device) / 8)).cos(),
    "number first": lambda x: torch.remainder(2.5, x.double() + 1),
    "dtype argument": lambda x: x.sum(dtype=torch.float64),
    "promoted integers": lambda x: x.long() * torch.tensor(0.1, dtype=torch.float64),
    "two 0-dim tensors": lambda x: x[3] * torch.tensor(0.1, dtype=torch.float64),
    "float target": lambda x: x[::2].add_(x[1::2].double() / 3),
    "integer weights": lambda x: x.long().bincount(x.long()),
    "powers of ten": lambda x: torch.logspace(0, 15, 16, dtype=torch.int64, device=x.device),
    "strided out": lambda x: torch.tril(x.double().view(2, 2, 2), out=x.double().view(2, 2, 2).permute(2, 0, 1)),
    "foreach": lambda x: torch._foreach_mul([x, x[1].double()], 0.1),
}


@pytest.mark.parametrize("name", DOUBLES)
def test_double_arithmetic_is_exact(name, fallbacks):
    assert_like_the_cpu(lambda device: DOUBLES[name](torch.arange(8.0, device=device) / 4), rtol=0, atol=0)
    assert fallbacks()


@pytest.mark.usefixtures("fallbacks")
def test_double_as_the_default_dtype():
    torch.set_default_dtype(torch.float64)
    try:
        assert_like_the_cpu(lambda device: (torch.arange(4, device=device) / 3, 1.1 ** torch.arange(4, device=device)))
    finally:
        torch.set_default_dtype(torch.float32)


MODULES = {
    "conv": lambda: nn.Sequential(nn.Conv1d(4, 6, 2), nn.ConvTranspose1d(6, 4, 2, groups=2)),
    "batch norm": lambda: nn.BatchNorm1d(4),
    "rms norm": lambda: nn.RMSNorm([4, 5]),
    "lstm": lambda: nn.LSTM(5, 3),
    "gru": lambda: nn.GRU(5, 3),
    "transformer": lambda: nn.TransformerEncoderLayer(5, 1, 4, dropout=0),
}


@pytest.mark.usefixtures("fallbacks")
@pytest.mark.parametrize("name", MODULES)
def test_a_module_trains_in_double(name):
    original, batch = MODULES[name]().double(), torch.randn(3, 4, 5, dtype=torch.float64)

    def step(device):
        module, x = copy.deepcopy(original).to(device), batch.to(device, copy=True).requires_grad_()
        outputs = torch.utils._pytree.tree_leaves(module(x))
        sum(output.sin().sum() for output in outputs).backward()
        torch.optim.SGD(module.parameters(), 0.1, foreach=True).step()
        return outputs, x.grad, dict(module.state_dict())

    assert_like_the_cpu(step, rtol=1e-10, atol=1e-10)


def test_compiled_scalars_and_half():
    def function(x, scale):
        return (10000.0**x * scale).half().float().sum() / x.shape[0], F.gelu(x.half() * 0.1)

    x = torch.arange(8.0) / 8
    got = torch.compile(function, dynamic=True)(x.to(DEVICE), 0.3)
    torch.testing.assert_close(got, function(x, 0.3), check_device=False, rtol=2e-3, atol=0)


def test_compiled_double_arithmetic(fallbacks):
    def function(x):
        angles = x.double()[:, None] * 1e4 ** -(torch.arange(0, 8, 2, dtype=torch.float64, device=x.device) / 8)
        return angles.cos().float() + 1, angles.sum(1)

    x = torch.arange(8.0) * 1e6
    torch.testing.assert_close(torch.compile(function)(x.to(DEVICE)), function(x), check_device=False)
    assert fallbacks()


def test_compiled_factories():
    def function(x):
        return x + torch.logspace(0, 1, 3, device=x.device), torch.tril_indices(3, 4, device=x.device) + 1

    x = torch.ones(3)
    torch.testing.assert_close(torch.compile(function)(x.to(DEVICE)), function(x), check_device=False)


@pytest.mark.usefixtures("fallbacks")
def test_compiled_mutation_of_doubles():
    def function(x):
        x[:, 1].add_(0.1)
        return x.t().reshape(-1), x.t().contiguous()

    def run(device):
        x = (torch.arange(16, dtype=torch.float64).view(4, 4) / 7).to(device)
        return (torch.compile(function) if device == DEVICE else function)(x), x

    assert_like_the_cpu(run, rtol=0, atol=0)


def assert_writes_the_cpus_text(source, dtype, prompt, length):
    transformers = pytest.importorskip("transformers")
    pytest.importorskip("accelerate")

    def write(device):
        model = transformers.AutoModelForCausalLM.from_pretrained(source, device_map=device, dtype=dtype)
        assert model.device.type == device
        return model.generate(prompt.to(device), do_sample=False, min_new_tokens=length, max_new_tokens=length).tolist()

    assert write(DEVICE) == write("cpu")


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=str)
def test_a_tiny_language_model(dtype, tmp_path):
    model, _ = zoo.build(zoo.llama, "cpu")
    model.save_pretrained(tmp_path)
    assert_writes_the_cpus_text(tmp_path, dtype, torch.tensor([[5, 9, 3, 14]]), 4)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=str)
def test_a_pretrained_language_model(dtype, pytestconfig):
    if not pytestconfig.option.pretrained:
        pytest.skip("downloads a model: pass --pretrained")
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    tokenizer = pytest.importorskip("transformers").AutoTokenizer.from_pretrained(name)
    assert_writes_the_cpus_text(name, dtype, tokenizer("The capital of France is", return_tensors="pt").input_ids, 12)
