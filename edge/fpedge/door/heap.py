"""Keep a long-running process's memory flat."""

import ctypes

M_MMAP_THRESHOLD, M_ARENA_MAX = -3, -8  # from glibc's malloc.h
LARGE = 128 * 1024


def curb_fragmentation() -> None:
    """By default each thread has a heap of its own, which images of many sizes slowly tear up."""
    libc = ctypes.CDLL(None)
    libc.mallopt(M_ARENA_MAX, 1)
    libc.mallopt(M_MMAP_THRESHOLD, LARGE)
