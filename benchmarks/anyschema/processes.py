"""Sharing each step among the processes that `torchrun` starts. One alone cannot keep a GPU busy."""

import functools
import os
from collections.abc import Iterator, Sequence
from typing import TypeVar

import torch
from torch import Tensor, distributed, nn

RANK, COUNT = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))


_Job = TypeVar("_Job")


@functools.cache
def _store() -> distributed.Store:
    store, _, _ = next(distributed.rendezvous("env://"))
    return store


def join() -> None:
    if COUNT > 1:
        # NCCL refuses processes that share a GPU.
        distributed.init_process_group("gloo", store=_store(), rank=RANK, world_size=COUNT)


def leave() -> None:
    """Wait for the others. `torchrun` kills them all if one fails on its way out, even while the first is saving."""
    if COUNT > 1:
        distributed.barrier()
        distributed.destroy_process_group()


def share_of(jobs: Sequence[_Job], name: str) -> Iterator[_Job]:
    """This process's jobs. Each takes the next when it is free, so none waits long for a slower one."""
    if COUNT == 1:
        yield from jobs
        return
    while (taken := _store().add(name, 1)) <= len(jobs):
        yield jobs[taken - 1]


def summed(numbers: Tensor) -> Tensor:
    """The sum of all the processes' numbers, in each of them."""
    if COUNT > 1:
        distributed.all_reduce(numbers)
    return numbers


def each_summed(tensors: Sequence[Tensor]) -> Sequence[Tensor]:
    """`summed` for several tensors, in one message."""
    if COUNT == 1:
        return tensors
    totals = summed(torch.cat([each.flatten() for each in tensors])).split([each.numel() for each in tensors])
    return [total.view_as(each) for total, each in zip(totals, tensors, strict=True)]


def sum_gradients(network: nn.Module) -> None:
    if COUNT == 1:
        return
    weights = [weight for weight in network.parameters() if weight.requires_grad]
    own = [torch.zeros_like(weight) if weight.grad is None else weight.grad for weight in weights]
    for weight, gradient in zip(weights, each_summed(own), strict=True):
        weight.grad = gradient
