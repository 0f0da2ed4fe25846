"""Where training runs: one process or several under torchrun, on GPUs or on CPUs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import cv2
import torch
from threadpoolctl import threadpool_limits
from torch import distributed

from fpedge.system.parallel import core_count


def _use_one_thread() -> None:
    """A child has none of its parent's OpenMP threads, and would wait for them for ever."""
    torch.set_num_threads(1)
    threadpool_limits(1)


os.register_at_fork(after_in_child=_use_one_thread)


@dataclass(frozen=True)
class Cluster:
    rank: int
    size: int
    device: torch.device

    @property
    def leads(self) -> bool:
        """Only the first process prints and touches the run's folder."""
        return self.rank == 0

    @property
    def loaders(self) -> int:
        """Spare processes that draw batches: a GPU needs them; a CPU has no cores to spare."""
        if self.device.type == "cpu":
            return 0
        return core_count() // int(os.environ.get("LOCAL_WORLD_SIZE", 1)) - 1

    def describe(self) -> str:
        if self.device.type == "cuda":
            return f"{self.size} x {torch.cuda.get_device_name(self.device)}"
        return f"{self.size * torch.get_num_threads()} CPU thread(s) in {self.size} process(es)"

    def share(self, total: int) -> int:
        """One process's part of `total` things."""
        return -(-total // self.size)

    def from_leader[T](self, value: T) -> T:
        """The first process's `value`, in every process: machines need no shared disk."""
        box = [value]
        if self.size > 1:
            distributed.broadcast_object_list(box)
        return box[0]

    def gather[T](self, items: list[T]) -> list[T]:
        """Every process's `items`, in every process."""
        parts = [items] * self.size
        if self.size > 1:
            distributed.all_gather_object(parts, items)
        return [item for part in parts for item in part]

    def autocast(self) -> torch.autocast:
        """bfloat16 where the hardware has it; emulating it is slower than float32."""
        if self.device.type == "cuda":
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
        return torch.autocast(self.device.type, torch.bfloat16, enabled=native)


@contextmanager
def join() -> Iterator[Cluster]:
    cv2.setNumThreads(1)  # crops are too small to gain from threads
    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
    if not distributed.is_torchelastic_launched():
        yield Cluster(0, 1, device)
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Cluster(distributed.get_rank(), distributed.get_world_size(), device)
    finally:
        distributed.destroy_process_group()
