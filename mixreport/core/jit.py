"""How kernels are compiled, and where the machine code is kept."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar, cast

import numba
from numba.core import cgutils, event, types
from numba.extending import intrinsic, register_jitable

from mixreport.locations import CACHE, PACKAGE

Function = TypeVar("Function", bound=Callable[..., Any])

# NaN and infinity keep their meaning. But numba's isfinite is x − x == 0, which "reassoc" makes always true:
# kernels test abs(x) < inf instead.
OPTIONS: dict[str, Any] = {
    "fastmath": {"contract", "reassoc", "arcp", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,  # compiled code allocates nothing, so it can do without reference counting
}
# Helpers are always inlined: loops then vectorise, and a kernel rounds alike whether it was just compiled or loaded
# from the cache.
HELPER_OPTIONS: Any = {**OPTIONS, "forceinline": True}


def _cache_folder() -> str:
    # numba notices edits only to a kernel's own file, so the folder is named after all of them.
    digest = hashlib.sha256()
    for source in sorted([*PACKAGE.glob("core/*.py"), *PACKAGE.glob("estimators/**/*.py")]):
        digest.update(source.read_bytes())
    return str(CACHE / digest.hexdigest()[:16])


CACHE_FOLDER = _cache_folder()


class _CompileNotice(event.Listener):
    """Says once why the first run is slow."""

    given = False

    def on_start(self, started: event.Event) -> None:
        if not self.given and started.data["dispatcher"].py_func.__module__.startswith("mixreport."):
            self.given = True
            logging.getLogger("mixreport").warning(
                "Compiling the fitting code for this computer. This takes some seconds, and is kept for later runs."
            )

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    compiled = numba.njit(nogil=True, **OPTIONS)(function)
    config: Any = numba.config
    previous, config.CACHE_DIR = config.CACHE_DIR, CACHE_FOLDER
    with suppress(RuntimeError):  # no folder is writable: each process compiles for itself
        compiled.enable_caching()
    config.CACHE_DIR = previous
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """Compile a function that kernels call. From Python it runs as written."""
    return cast(Function, register_jitable(**HELPER_OPTIONS)(function))


@intrinsic(prefer_literal=True)
def _scratch(typing_context: Any, lines: Any, width: Any) -> Any:
    """A table of a constant shape, on the stack. Nothing else can point into it, so it may live in registers."""
    table, shape = types.Array(types.float64, 2, "C"), (lines.literal_value, width.literal_value)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, whole = context.make_array(table)(context, builder), partial(context.get_constant, types.intp)
        data = cgutils.alloca_once(builder, context.get_value_type(types.float64), size=shape[0] * shape[1])
        context.populate_array(
            array,
            data=data,
            shape=list(map(whole, shape)),
            strides=[whole(8 * shape[1]), whole(8)],
            itemsize=8,
            meminfo=None,
        )
        return array._getvalue()

    return table(lines, width), generate


scratch: Any = _scratch
