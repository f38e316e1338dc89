import pytest
import torch
import torch.nn.functional as F

from oracle import DEVICE, name_of, sample

pytestmark = pytest.mark.filterwarnings("ignore:The PyTorch API of nested")


def attend(x):
    is_jagged = x.layout == torch.jagged
    heads = x.unflatten(-1, (2, 8)).transpose(1, 2) if is_jagged else x.view(3, -1, 2, 8).transpose(1, 2).contiguous()
    return F.scaled_dot_product_attention(heads, heads, heads).transpose(1, 2)


EITHER = {
    "move": lambda x: x.cpu().to(x.device),
    "pad": lambda x: x.to_padded_tensor(-1.0),
    "linear": lambda x: F.gelu(F.linear(x, sample(4, 16).to(x.device))),
    "layer_norm": lambda x: F.layer_norm(x, [16], *sample(2, 16).to(x.device)),
    "softmax": lambda x: (x * 2).softmax(-1),
    "attention": attend,
}
JAGGED = {
    "mean": lambda x: x.detach().mean(1) * x.values()[0],
    "amax": lambda x: x.amax(1),
    "ragged_softmax": lambda x: x.softmax(1),
}


@pytest.mark.parametrize(
    ("layout", "name"),
    [*((torch.strided, name) for name in EITHER), *((torch.jagged, name) for name in EITHER | JAGGED)],
    ids=name_of,
)
def test_values_and_gradients(layout, name):
    def run(device):
        parts = [sample(length, 16, seed=length).to(device).requires_grad_() for length in (3, 1, 5)]
        results = (EITHER | JAGGED)[name](torch.nested.as_nested_tensor(parts, layout=layout)).unbind()
        return [*results, *torch.autograd.grad(sum(result.sin().sum() for result in results), parts)]

    got = run(DEVICE)
    assert {x.device.type for x in got} == {DEVICE}
    torch.testing.assert_close(got, run("cpu"), check_device=False, rtol=1e-4, atol=1e-4)
