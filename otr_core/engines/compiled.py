"""How every Numba kernel is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[Function], Function]:
    """Compile without the GIL, for threads; `parallel=True` is unsafe across browser tabs."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}

    def compile_lazily(function: Function) -> Function:
        try:
            return numba.njit(cache=True, **options)(function)
        except RuntimeError:  # no cache folder is writable
            return numba.njit(**options)(function)

    return compile_lazily


def entry(function: Function) -> Function:
    """A kernel that allocates nothing. It does without reference counting, whose atomic
    operations would cost more than a short loop does."""
    return kernel(_nrt=False)(function)


def inner(**options: Any) -> Callable[[Function], Function]:
    """The same, for kernels that only kernels call. Python's way in takes long to compile."""
    return kernel(_nrt=False, no_cpython_wrapper=True, **options)
