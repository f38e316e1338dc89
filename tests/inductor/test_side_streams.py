import pytest
import torch

from oracle import DEVICE, THOROUGH, sample

STREAMS_SEEN = []


@torch.library.custom_op("ingot_tests::note_stream", mutates_args=())
def note_stream(x: torch.Tensor) -> torch.Tensor:
    STREAMS_SEEN.append(torch.accelerator.current_stream().stream_id)
    return x.clone()


note_stream.register_fake(torch.empty_like)


CONTEXTS = {"stream": lambda stream: stream, "function": torch.ingot.stream, "class": torch.ingot.StreamContext}


@pytest.mark.filterwarnings("ignore:Dynamo does not know how to trace")
@pytest.mark.parametrize("context", CONTEXTS.values(), ids=CONTEXTS)
def test_work_runs_on_its_stream(context):
    main, side = torch.ingot.current_stream(), torch.ingot.Stream()

    def function(x):
        x = note_stream(x + 1)
        side.wait_stream(main)
        with context(side):
            y = note_stream(x * 3)
        main.wait_stream(side)
        return note_stream(y - x)

    STREAMS_SEEN.clear()
    assert torch.compile(function)(torch.ones(2, device=DEVICE)).tolist() == [4, 4]
    assert torch.ingot.current_stream() == main
    if torch.__version__ >= "2.13":  # before which Inductor has one stream
        assert [main.stream_id, side.stream_id, main.stream_id] == STREAMS_SEEN


@THOROUGH
def test_training_that_ends_on_a_side_stream():
    side = torch.Stream(DEVICE)

    def function(x):
        y = x.sin()
        side.wait_event(torch.accelerator.current_stream().record_event())
        with side:
            return y * y

    x = sample(5).to(DEVICE).requires_grad_()
    y = torch.compile(function)(x)
    side.synchronize()
    y.sum().backward()
    torch.ingot.synchronize()
    torch.testing.assert_close((y, x.grad), (x.sin() ** 2, (2 * x).sin()))


def test_code_that_lacks_a_name_is_not_cached(monkeypatch):
    from torch_ingot._inductor.wrapper import Wrapper

    def function(x):
        return x * 12_345

    x = torch.ones(2, device=DEVICE)
    with torch._inductor.utils.fresh_cache():
        with monkeypatch.context() as broken:
            broken.setattr(Wrapper, "make_allocation", lambda _, name, *args, **kwargs: f"{name} = unknown()")
            with pytest.raises(RuntimeError, match="lacks unknown"):
                torch.compile(function)(x)
        torch._dynamo.reset()
        assert torch.compile(function)(x).tolist() == [12_345] * 2
