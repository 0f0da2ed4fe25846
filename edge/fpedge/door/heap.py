"""Keep a long-running process's memory small and flat."""

import ctypes
import mmap
import re
from pathlib import Path

M_MMAP_THRESHOLD, M_ARENA_MAX = -3, -8  # from glibc's malloc.h
LARGE = 128 * 1024
# In /proc/self/smaps: a library's code or constants, of which this process has changed no page.
_UNCHANGED = re.compile(
    r"^(\w+)-(\w+) r-.p .* /.*\.so\b.*\n(?:[A-Z].*\n)*?Anonymous: +0 kB$", re.MULTILINE | re.ASCII
)


def curb_fragmentation() -> None:
    """By default each thread has a heap of its own, which images of many sizes slowly tear up."""
    libc = ctypes.CDLL(None)
    libc.mallopt(M_ARENA_MAX, 1)
    libc.mallopt(M_MMAP_THRESHOLD, LARGE)


def release_loading_code() -> None:
    """Give back the libraries' pages, most of which only their loading used.

    Locking memory would pin them for good. Those that are needed come back from their files on
    use. No other thread may be loading a library meanwhile.
    """
    libc = ctypes.CDLL(None)
    for start, end in _UNCHANGED.findall(Path("/proc/self/smaps").read_text(errors="replace")):
        first, size = int(start, 16), int(end, 16) - int(start, 16)
        libc.madvise(ctypes.c_void_p(first), ctypes.c_size_t(size), mmap.MADV_DONTNEED)
