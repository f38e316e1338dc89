"""Small float32 nets, whose speed the host limits."""

from typing import Any

import torch
from torch import nn

from torch_ingot_cli.bench.models.task import Task
from torch_ingot_cli.bench.row import Setting


def _digits(name: str, model: nn.Module, setting: Setting) -> Task:
    batch = setting.size(gpu=64, cpu=8)
    images, labels = torch.randn(batch, 1, 28, 28), torch.randint(10, (batch,))
    return Task(model, {"input": images}, labels, f"{name}, batch {batch}", torch.float32)


def mlp(setting: Setting) -> Task:
    hidden = [nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU()]
    return _digits("3-layer MLP", nn.Sequential(nn.Flatten(), *hidden, nn.Linear(128, 10)), setting)


def lenet(setting: Setting) -> Task:
    features = [nn.Conv2d(1, 6, 5), nn.Tanh(), nn.AvgPool2d(2), nn.Conv2d(6, 16, 5), nn.Tanh(), nn.AvgPool2d(2)]
    head = [nn.Linear(256, 120), nn.Tanh(), nn.Linear(120, 84), nn.Tanh(), nn.Linear(84, 10)]
    return _digits("LeNet-5", nn.Sequential(*features, nn.Flatten(), *head), setting)


class _GraphConvolutions(nn.Module):
    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList([nn.Linear(features, 64), nn.Linear(64, 64), nn.Linear(64, classes)])

    def forward(self, x: torch.Tensor, edges: torch.Tensor) -> torch.Tensor:
        sources, targets = edges
        degrees = x.new_ones(len(x)).index_add_(0, targets, x.new_ones(len(targets)))
        for layer in self.layers:
            x = layer(x.relu())
            x = x.index_add(0, targets, x[sources]) / degrees[:, None]
        return x


def gcn(setting: Setting) -> Task:
    nodes, features = setting.size(gpu=2708, cpu=100), setting.size(gpu=1433, cpu=32)
    inputs = {"x": torch.randn(nodes, features), "edges": torch.randint(nodes, (2, 4 * nodes))}
    model, labels = _GraphConvolutions(features, 7), torch.randint(7, (nodes,))
    return Task(model, inputs, labels, f"graph convolutions, {nodes} nodes", torch.float32)


class _Recommender(nn.Module):
    """As in DLRM: bags of embeddings and dense features, joined by all their dot products."""

    def __init__(self, tables: int, items: int) -> None:
        super().__init__()
        self.tables = nn.ModuleList(nn.EmbeddingBag(items, 32) for _ in range(tables))
        self.bottom = nn.Sequential(nn.Linear(13, 128), nn.ReLU(), nn.Linear(128, 32))
        self.top = nn.Sequential(nn.Linear((tables + 1) ** 2, 256), nn.ReLU(), nn.Linear(256, 2))

    def forward(self, dense: torch.Tensor, bags: torch.Tensor) -> Any:
        x = torch.stack([self.bottom(dense), *(table(bag) for table, bag in zip(self.tables, bags, strict=True))], 1)
        return self.top((x @ x.mT).flatten(1))


def dlrm(setting: Setting) -> Task:
    tables, items, batch = 8, setting.size(gpu=20_000, cpu=100), setting.size(gpu=512, cpu=16)
    inputs = {"dense": torch.randn(batch, 13), "bags": torch.randint(items, (tables, batch, 10))}
    description = f"a recommender of {tables} tables, batch {batch}"
    return Task(_Recommender(tables, items), inputs, torch.randint(2, (batch,)), description, torch.float32)
