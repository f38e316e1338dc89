"""Which ops and dtypes a run covers, and its record of those that passed."""

import functools
import zlib
from pathlib import Path

import torch
from torch.testing._internal.common_methods_invocations import op_db

from opinfo.exceptions import NotRun, find
from oracle import ALL_DTYPES, name_of

OPS = {op.full_name: op for op in op_db}
# Without --all-dtypes, one in this many of the cases that are not float32 runs.
SHARE = 40
BRIEF_DTYPES = torch.float16, torch.float32, torch.float64


def label(name, dtype):
    return f"{name}-{name_of(dtype)}"


def supported(dtype):
    return [name for name, op in OPS.items() if dtype in op.supported_dtypes("cpu") and not find(NotRun, name)]


def cases(config):
    def drawn(name, dtype):
        return zlib.crc32(f"{label(name, dtype)} {config.option.op_seed}".encode()) % SHARE == 0

    every = [(name, dtype) for dtype in ALL_DTYPES for name in supported(dtype)]
    chosen = [case for case in every if config.option.all_dtypes or case[1] == torch.float32 or drawn(*case)]
    if config.option.brief:
        chosen = [case for case in every if case[1] in BRIEF_DTYPES]
    shard, shards = map(int, config.option.shard.split("/"))
    assert 1 <= shard <= shards, "--shard takes K/N, with K from 1 to N"
    return chosen[shard - 1 :: shards]


@functools.cache
def passes_on_record(config):
    record = config.option.record
    return set(Path(record).read_text().split()) if record and Path(record).exists() else set()


def record_pass(config, case):
    if config.option.record:
        with Path(config.option.record).open("a") as file:
            print(case, file=file)
