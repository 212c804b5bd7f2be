"""The libraries that weft is timed against, one to a module."""

import timeit
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module

from bench.cases import Case
from bench.formulas import Array, Formula

NAMES = ("numpy", "scipy", "jax", "torch", "torch-compile", "onnxruntime", "numba", "numexpr")


@dataclass(frozen=True)
class Peer:
    """A library's way to run the cases."""

    formulas: Mapping[str, Formula]  # only those that have a natural form in it
    put: Callable[[Array], Array] = lambda x: x  # turns a NumPy array into its own
    prepare: Callable[[Formula], Formula] = lambda f: f  # gives the function to time
    get: Callable[[Array], Array] = lambda x: x  # turns a result into something that NumPy can read
    lacks: tuple[str, ...] = ()  # the types that it does not compute in
    eager: bool = False  # whether it runs each op as it comes, with no compiling
    mapped: "Peer | None" = None  # its way to run the pmap cases, on two devices
    # Each takes a case and its constants, which it may pack, and returns a function of the other inputs.
    layers: Mapping[str, Callable[..., Formula]] = field(default_factory=dict)

    def runs(self, case: Case) -> bool:
        return (
            (case.formula in self.formulas or case.formula in self.layers)
            and case.dtype not in self.lacks
            and (case.mode != "eager" or self.eager)
        )

    def function(self, case: Case, constants: Sequence[Array]) -> Formula:
        """Returns the function to time, which takes the inputs that are not constants."""
        if layer := self.layers.get(case.formula):
            return layer(case, *constants)
        formula = self.formulas[case.formula]
        f = self.prepare(partial(formula, **case.options) if case.options else formula)
        return (lambda *args: f(*args, *constants)) if constants else f


def fastest(forms: Sequence[Formula], *args: Array) -> Formula:
    """Returns the one of several spellings that takes the least time on some arguments."""
    return min(forms, key=lambda f: min(timeit.repeat(lambda: f(*args), number=1, repeat=12)))


def load(name: str) -> Peer:
    """Imports one peer, and none of the others."""
    peer: Peer = import_module(f"{__name__}.{name.replace('-', '_')}").PEER
    return peer
