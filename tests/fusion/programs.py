"""Random programs that alias, overwrite and free their tensors, for comparing fusion with the plain ops."""

import random
import threading

import torch
from torch.nn import functional

from oracle import DEVICE

DTYPES = [torch.float32, torch.bfloat16]
SHAPES = [(12, 16), (6, 2), (5, 261), (1, 64)]


class Program:
    """Keeps a few tensors of one shape. Each step replaces one of them, or changes it in place."""

    def __init__(self, seed, between_steps=lambda: None):
        self.random = random.Random(seed)
        self.between_steps = between_steps
        self.shape = SHAPES[seed % len(SHAPES)]
        self.dtype = DTYPES[seed // len(SHAPES) % len(DTYPES)]
        self.generator = torch.Generator(DEVICE).manual_seed(seed)
        host = torch.Generator().manual_seed(seed)
        self.tensors = [torch.randn(self.shape, generator=host).to(DEVICE, self.dtype) for _ in range(4)]
        self.weight = (torch.randn(self.shape[1], self.shape[1], generator=host) / 8).to(DEVICE, self.dtype)
        self.last = 0
        self.seen = []

    def pick(self):
        """Mostly the last result, so that chains form."""
        return self.tensors[self.last if self.random.random() < 0.6 else self.random.randrange(len(self.tensors))]

    def operand(self):
        x = self.pick()
        return self.random.choice([x, x, x, x[:1], x[:, -1:], 0.75])

    def keep(self, result):
        self.last = self.last if self.random.random() < 0.6 else self.random.randrange(len(self.tensors))
        self.tensors[self.last] = result

    def pointwise(self):
        self.keep(self.random.choice([torch.add, torch.mul])(self.pick(), self.operand()).sin())

    def cast(self):
        self.keep((self.pick().to(self.random.choice(DTYPES)) + self.operand()).to(self.dtype))

    def in_place(self):
        self.pick().mul_(self.operand() * 1).add_(0.5)

    def part_in_place(self):
        x = self.pick()
        self.random.choice([x[1:], x[:, ::2], x[:, 1:]]).mul_(0.75)

    def shift(self):
        x = self.pick().view(-1)
        x[1:] = x[:-1] + x[1:]

    def alias(self):
        self.keep(self.pick().view(self.shape))

    def transposed(self):
        self.keep((self.pick().t() * 0.75).contiguous().view(self.shape))

    def permuted(self):
        x = self.pick()
        if self.shape[1] % 16 == 0:
            blocks = (x * 0.75).view(self.shape[0], 2, -1).transpose(0, 1).sin()
            x.view(blocks.shape).add_(blocks)

    def rows(self):
        x = self.pick() * 0.75
        self.keep(x + self.random.choice([x.sum(1, keepdim=True), x.amax(1, keepdim=True)]).sin())

    def columns(self):
        self.keep(self.pick() + (self.pick() * 0.75).sum(0).sin())

    def halves(self):
        first, second = (self.pick() * 0.75).view(-1)[: self.pick().numel() // 2 * 2].chunk(2)
        self.seen.append(torch.cat((second.sin(), first)) * 0.75)

    def product(self):
        self.keep(functional.linear(self.pick(), self.weight).sin())

    def noise(self):
        self.keep(self.pick() + torch.rand(self.shape, generator=self.generator, device=DEVICE, dtype=self.dtype))

    def lists(self):
        temporaries = torch._foreach_mul(self.tensors[:2], 0.75)
        torch._foreach_sin_(temporaries)
        self.tensors[2:] = torch._foreach_add(temporaries[:: self.random.choice([1, -1])], self.tensors[2:])

    def read(self):
        self.seen.append(self.pick().cpu())

    def side_stream(self):
        main, side, x = torch.ingot.current_stream(), torch.ingot.Stream(), self.pick()
        side.wait_stream(main)
        with torch.ingot.stream(side):
            result = (x * 0.75).sin()
        x.record_stream(side)
        main.wait_stream(side)
        result.record_stream(main)
        self.keep(result)

    def other_thread(self):
        thread = threading.Thread(target=self.on_stream, args=(torch.ingot.current_stream(), self.pointwise))
        thread.start()
        thread.join()

    @staticmethod
    def on_stream(stream, step):
        with torch.ingot.stream(stream):
            step()

    def run(self, length):
        common = [self.pointwise, self.cast, self.in_place, self.rows]
        rare = [self.part_in_place, self.shift, self.alias, self.transposed, self.columns, self.halves, self.product]
        rare += [self.permuted, self.noise, self.lists, self.read, self.side_stream, self.other_thread]
        for _ in range(length):
            self.random.choice(2 * common + rare)()
            self.between_steps()
        return [x.cpu() for x in self.tensors + self.seen]
