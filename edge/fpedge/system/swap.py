"""Keep this process's memory, which holds keys and images, out of swap."""

import ctypes
import os
import resource

MCL_CURRENT, MCL_FUTURE, MCL_ONFAULT = 1, 2, 4  # from sys/mman.h, on Arm and x86


def lock_memory() -> None:
    """Lock each page once it is used, so that no more of them are resident than before."""
    limit, _ = resource.getrlimit(resource.RLIMIT_MEMLOCK)
    # The limit counts address space, and an allocation that passed it would fail.
    if limit != resource.RLIM_INFINITY and os.geteuid():
        raise PermissionError("`LimitMEMLOCK` is not `infinity`")
    if ctypes.CDLL(None, use_errno=True).mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT):
        raise OSError(os.strerror(ctypes.get_errno()))
