"""Recurrent layers and their cells."""

import copy

import pytest
import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence
from torch.utils._pytree import tree_leaves

from oracle import DEVICE, FLOATS, assert_matches_cpu, layouts, name_of, sample

both_layers = pytest.mark.parametrize("layer", [nn.LSTM, nn.GRU], ids=name_of)


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def results(module, x, device, call=lambda module, x: module(x)):
    """The outputs, and the gradients of the input and the parameters."""
    module, x = copy.deepcopy(module).to(device), x.to(device, copy=True).requires_grad_()
    outputs = tree_leaves(call(module, x))
    loss = sum((output * sample(*output.shape, seed=i).to(output)).sum() for i, output in enumerate(outputs))
    return [t.detach().cpu() for t in (*outputs, *torch.autograd.grad(loss, [x, *module.parameters()]))]


def assert_runs_as_on_cpu(module, x, *call):
    torch.testing.assert_close(
        results(module, x, DEVICE, *call), results(module, x, "cpu", *call), rtol=1e-5, atol=1e-5
    )


@pytest.mark.parametrize("layer", [nn.LSTM, nn.GRU, nn.RNN], ids=name_of)
@pytest.mark.parametrize(
    "options", [{}, {"bias": False, "batch_first": True}, {"num_layers": 2, "bidirectional": True}], ids=name_of
)
@pytest.mark.parametrize(("steps", "features", "width"), [(5, 6, 7), (5, 8, 16), (2, 6, 7)])
def test_layer(layer, options, steps, features, width):
    assert_runs_as_on_cpu(layer(features, width, **options), sample(steps, steps + 1, features))


def test_relu_cells_and_a_given_state():
    def from_state(module, x):
        return module(x, x[:2, :, :4] * 1)

    assert_runs_as_on_cpu(nn.RNN(6, 4, nonlinearity="relu", bidirectional=True), sample(5, 3, 6), from_state)


@pytest.mark.parametrize("result", range(3))
def test_gradient_through_one_result_of_a_layer(result):
    def one(module, x):
        return tree_leaves(module(x, (x[:1] * 2, x[1:2] * 3)))[result]

    assert_runs_as_on_cpu(nn.LSTM(8, 8), sample(5, 3, 8), one)


@both_layers
def test_a_step_takes_two_launches(layer):
    module, counts = layer(8, 8, bidirectional=True).to(DEVICE), []
    for steps in 10, 20:
        x = torch.ones(steps, 3, 8, device=DEVICE)
        with torch.inference_mode(), torch.ingot.profiler.profile() as profile:
            module(x)
        counts.append(sum(event.kind == "kernel" for event in profile.events()))
    assert counts[1] - counts[0] == 2 * 10


def test_dropout_comes_between_layers():
    module, x = nn.GRU(6, 7, num_layers=2, dropout=1), sample(5, 3, 6)
    assert_runs_as_on_cpu(module, x)
    assert_runs_as_on_cpu(module.eval(), x)


def test_frozen_weights():
    module, x = nn.LSTM(6, 7).requires_grad_(False), sample(5, 3, 6).requires_grad_()
    (want,) = torch.autograd.grad(module(x)[0].sum(), x)
    torch.testing.assert_close(torch.autograd.grad(module.to(DEVICE)(x.to(DEVICE))[0].sum(), x)[0], want)


@pytest.mark.filterwarnings("ignore:LSTM with projections")
def test_lstm_with_a_projection_and_no_batch():
    assert_runs_as_on_cpu(nn.LSTM(6, 7, proj_size=3), sample(5, 6))


@pytest.mark.parametrize("state", [0, 1])
def test_gradient_through_one_state_of_an_lstm(state):
    assert_runs_as_on_cpu(nn.LSTMCell(6, 7), sample(3, 6), lambda cell, x: cell(x)[state])


def on_packed(module, x):
    output, state = module(pack_padded_sequence(x, [2, 5, 3], enforce_sorted=False))
    return pad_packed_sequence(output)[0], state


@both_layers
def test_packed_sequences(layer):
    assert_runs_as_on_cpu(layer(6, 7, bidirectional=True), sample(5, 3, 6), on_packed)


@both_layers
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=name_of)
def test_autocast(layer, dtype):
    def narrow(module, x):
        with torch.autocast(DEVICE, dtype):
            outputs = on_packed(module, x)
        assert outputs[0].dtype == dtype
        return outputs

    module, x = layer(6, 7, bidirectional=True), sample(5, 3, 6)
    for got, want in zip(results(module, x, DEVICE, narrow), results(module, x, "cpu", on_packed), strict=True):
        assert (got - want).norm() <= 2 * torch.finfo(dtype).eps * want.norm()


@pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
@pytest.mark.parametrize("gates", [3, 4])
def test_cell_of_any_dtype_and_strides(gates, dtype):
    def cell(x, state, *weights):
        return torch.gru_cell(x, state, *weights) if gates == 3 else torch.lstm_cell(x, (state, state), *weights)

    shapes = (gates * 5, 4), (gates * 5, 5), (gates * 5,), (gates * 5,)
    weights = [(sample(*shape, dtype=dtype, seed=i) / 2).requires_grad_() for i, shape in enumerate(shapes)]
    x, tolerance = sample(3, 4, dtype=dtype), (2 if dtype.itemsize == 2 else 8) * torch.finfo(dtype).eps
    for state in layouts(sample(3, 5, dtype=dtype, seed=9)):
        assert_matches_cpu(cell, x, state.requires_grad_(), *weights, tolerance=tolerance, wide=True)


@pytest.mark.parametrize("cell", [nn.LSTMCell, nn.GRUCell], ids=name_of)
def test_saturated_gates_and_empty_batches(cell):
    assert_runs_as_on_cpu(cell(1, 7), torch.tensor([[1e6], [-1e6]]))
    assert_runs_as_on_cpu(cell(6, 7), sample(0, 6))


@pytest.mark.parametrize("cell", [nn.LSTMCell, nn.GRUCell, nn.LSTM, nn.GRU], ids=name_of)
def test_second_derivative(cell):
    def slope(module, x):
        return torch.autograd.grad(tree_leaves(module(x))[0].square().sum(), x, create_graph=True)

    assert_runs_as_on_cpu(cell(6, 7), sample(5, 6), slope)


def test_cells_check_their_arguments():
    gates, state = torch.zeros(2, 12, device=DEVICE), torch.zeros(2, 3, device=DEVICE)
    with pytest.raises(RuntimeError, match=r"gru_cell: expected input_gates of shape \[2, 9\]"):
        torch.ops.aten._thnn_fused_gru_cell(gates, gates[:, :9], state)
    with pytest.raises(RuntimeError, match="lstm_cell: the state is Float but hidden_gates is Half"):
        torch.ops.aten._thnn_fused_lstm_cell(gates, gates.half(), state)
