import contextlib
from unittest import mock

import torch


@contextlib.contextmanager
def counting_replays():
    with mock.patch.object(torch.ingot.Graph, "replay", autospec=True, side_effect=torch.ingot.Graph.replay) as replay:
        yield replay
