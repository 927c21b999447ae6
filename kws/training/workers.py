"""Several training processes, as torchrun starts them. A lone process is a group of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import torch
from torch import distributed


@contextmanager
def joined() -> Iterator[torch.device]:
    """Join the other processes, if there are any, and give this one its device."""
    cuda = torch.cuda.is_available()
    device = (
        torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0))) if cuda else torch.device("cpu")
    )
    if "RANK" not in os.environ:
        yield device
        return
    # The others wait while the first decodes and aligns the corpus.
    distributed.init_process_group(
        "cpu:gloo,cuda:nccl" if cuda else "gloo", timeout=timedelta(days=1)
    )
    try:
        yield device
    finally:
        distributed.destroy_process_group()


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def agreed(value: float) -> float:
    """The first process's value, once every process has come this far."""
    shared = torch.tensor(value, dtype=torch.float64)
    if distributed.is_initialized():
        distributed.all_reduce(shared.mul_(rank() == 0))
    return shared.item()


@contextmanager
def first_goes_first() -> Iterator[None]:
    if rank():
        agreed(0)
    yield
    if not rank():
        agreed(0)
