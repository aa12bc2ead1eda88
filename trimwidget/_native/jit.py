"""The decorators that compile kernels."""

import ctypes
import hashlib
from annotationlib import get_annotations
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, cached_property, update_wrapper
from pathlib import Path
from typing import Any, ClassVar, cast

from llvmlite import binding
from numba import extending, njit, types
from numba.core.ccallback import CFunc
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import Dispatcher

from .abi import get_native_type

# Kernels never allocate, so reference counting is off. Contraction is the only fast-math flag,
# because scores use infinities and missing cells are NaN.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "fastmath": {"contract"}}
_INNER_OPTIONS: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_CODE_GENERATORS = [Path(__file__).with_name(name) for name in ("abi.py", "jit.py", "simd.py")]


class Kernel:
    """A C function, compiled or loaded from the cache on first use.

    Python calls it through ctypes, which releases the GIL. Other kernels call it by symbol or by
    function pointer, so that LLVM optimizes it once and not again in each caller.
    """

    instances: ClassVar[list[Kernel]] = []

    def __init__(self, function: Callable[..., Any]) -> None:
        update_wrapper(self, function)
        self.py_func = function
        self.symbol = f"{function.__module__}.{function.__name__}"
        *self._parameters, self._result = map(get_native_type, get_annotations(function).values())
        self.signature = self._result.numba_type(*(one.numba_type for one in self._parameters))
        self.instances.append(self)

    @cached_property
    def compiled(self) -> Any:
        with global_compiler_lock:
            return vars(self).get("compiled") or self._compile()

    def _compile(self) -> Any:
        # Numba's cache ignores changes to callees and to imported constants, so the function's
        # qualified name, which is part of the cache key, includes a hash of them.
        function = self.py_func
        digest = hashlib.sha256()
        for dependency in (*_CODE_GENERATORS, *_iter_dependencies(function)):
            if isinstance(dependency, Kernel):
                binding.add_symbol(dependency.symbol, dependency.address)
                dependency = dependency.symbol, str(dependency.signature)
            is_file = isinstance(dependency, Path)
            digest.update(_read_source(dependency) if is_file else repr(dependency).encode())
        function.__qualname__ = f"{function.__name__}_{digest.hexdigest()[:12]}"
        signature = self.signature.args, self.signature.return_type
        compiled = CFunc(function, signature, locals={}, options=_OPTIONS)
        with suppress(RuntimeError):  # no writable cache directory
            compiled.enable_caching()
        compiled.compile()
        return compiled

    @property
    def address(self) -> int:
        return self.compiled.address

    @cached_property
    def _c_function(self) -> Any:
        c_types = [parameter.c_type for parameter in self._parameters]
        return ctypes.CFUNCTYPE(self._result.c_type, *c_types)(self.address)

    def __call__(self, *arguments: Any) -> Any:
        pairs = zip(self._parameters, arguments, strict=True)
        return self._c_function(*[parameter.to_c(argument) for parameter, argument in pairs])


class LapackRoutine(Kernel):
    """A routine of SciPy's LAPACK, declared by a function of the same name with no body."""

    @property
    def address(self) -> int:
        name = self.py_func.__name__
        return extending.get_cython_function_address("scipy.linalg.cython_lapack", name)


extending.typeof_impl.register(Kernel)(
    lambda kernel, _: types.ExternalFunction(kernel.symbol, kernel.signature)
)
_read_source = cache(Path.read_bytes)


def _iter_dependencies(function: Callable[..., Any]) -> Iterator[Any]:
    """The source files, kernels and numeric constants that a function's machine code depends on."""
    yield Path(function.__code__.co_filename)
    for name in function.__code__.co_names:
        value = function.__globals__.get(name)
        if isinstance(value, Dispatcher):
            yield from _iter_dependencies(value.py_func)
        elif isinstance(value, Kernel | int | float):
            yield value


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Declare a `Kernel`, with the signature that its annotations give (see `abi`)."""
    return cast(Function, Kernel(function))


def inner(function: Callable[..., Any]) -> Any:
    """Declare a function that is linked into its callers, and so can take and return vectors."""
    return njit(function, **_INNER_OPTIONS)


def inline(function: Callable[..., Any]) -> Any:
    """Declare a small function that is inlined into its callers."""
    return njit(function, forceinline=True, **_INNER_OPTIONS)


def intrinsic(definition: Callable[..., Any]) -> Any:
    """Define an operation by its LLVM code."""
    return extending.intrinsic(definition)
