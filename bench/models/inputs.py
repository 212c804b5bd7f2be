"""Makes seeded inputs for each model, at several sizes. The benchmark and the Go tests share them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

type Feed = dict[str, NDArray[Any]]
type Size = tuple[int, ...]

ENCODER_VOCABULARY = 30522
DECODER_VOCABULARY, DECODER_LAYERS, CACHED_HEADS, HEAD_SIZE = 4096, 4, 2, 32
CACHES = [f"{layer}.{kind}" for layer in range(DECODER_LAYERS) for kind in ("key", "value")]

# Two right answers differ far more where a rounding error can move an activation to the next of 256 levels.
TOLERANCE, QUANTISED_TOLERANCE = 2e-4, 5e-2


def generator() -> Generator:
    return np.random.default_rng(0)


def normal(random: Generator, *shape: int) -> NDArray[np.float32]:
    return random.standard_normal(shape, np.float32)


def sentences(random: Generator, batch: int, length: int) -> Feed:
    mask = np.ones((batch, length), np.int64)
    mask[1:, length - length // 4 :] = 0  # the others are shorter than the first
    tokens = random.integers(ENCODER_VOCABULARY, size=(batch, length))
    return {"input_ids": tokens, "attention_mask": mask, "token_type_ids": np.zeros_like(tokens)}


def continuations(random: Generator, batch: int, new: int, past: int) -> Feed:
    return {
        "input_ids": random.integers(DECODER_VOCABULARY, size=(batch, new)),
        "attention_mask": np.ones((batch, past + new), np.int64),
        "position_ids": np.tile(np.arange(past, past + new), (batch, 1)),
        **{
            f"past_key_values.{name}": normal(random, batch, CACHED_HEADS, past, HEAD_SIZE) for name in CACHES
        },
    }


def images(random: Generator, batch: int) -> Feed:
    return {"image": normal(random, batch, 3, 224, 224)}


def digits(random: Generator, batch: int) -> Feed:
    table = np.loadtxt(Path(__file__).parents[2] / "examples" / "digits.csv.gz", np.float32, delimiter=",")
    return {"X": table[-batch:, :-1].copy()}  # the last rows are held out of training


def files(random: Generator, batch: int) -> Feed:
    return {"bytes": random.integers(257, size=(batch, 2048), dtype=np.int32)}


def speech(random: Generator, batch: int, samples: int) -> Feed:
    return {
        "input": normal(random, batch, samples) / 10,
        "state": normal(random, 2, batch, 128) / 10,
        "sr": np.array(16000 * samples // 576),  # a window is 36 ms
    }


def lines_of_text(random: Generator, batch: int, width: int) -> Feed:
    return {"x": normal(random, batch, 3, 48, width)}


@dataclass(frozen=True)
class Family:
    """The inputs of some models."""

    make: Callable[..., Feed]  # takes a generator and a size
    timed: Sequence[Size]
    tested: Sequence[Size]  # beside those
    tolerance: float = TOLERANCE

    def feeds(self, timed_only: bool = False) -> dict[str, Feed]:
        sizes = self.timed if timed_only else [*self.timed, *self.tested]
        return {"x".join(map(str, size)): self.make(generator(), *size) for size in sizes}


# A model belongs to the first family whose name starts its own.
FAMILIES = {
    "minilm_int8": Family(sentences, [(1, 128)], [(1, 16), (3, 21)], QUANTISED_TOLERANCE),
    "minilm": Family(sentences, [(1, 16), (1, 128)], [(1, 37), (3, 21)]),
    "llama": Family(continuations, [(1, 1, 64)], [(1, 7, 0), (1, 64, 0), (2, 4, 9)]),
    "resnet18": Family(images, [(1,)], [(3,)]),
    "mobilenetv2": Family(images, [(1,)], [(3,)]),
    "digits": Family(digits, [(397,)], [(1,)]),
    "magika": Family(files, [(1,)], [(3,)]),
    "silero": Family(speech, [(1, 576)], [(3, 288)]),
    "ocr_rec": Family(lines_of_text, [(1, 400)], [(2, 173)]),
}


def family_of(model: Path) -> Family:
    known = (family for name, family in FAMILIES.items() if model.stem.startswith(name))
    return next(known, None) or guess_family(model)


def guess_family(model: Path) -> Family:
    """Makes inputs from a model's own description of them. A size is a batch, and every other free length."""
    import onnx  # which is slow to import, and which known models do not need

    graph = onnx.load(model, load_external_data=False).graph
    constants = {tensor.name for tensor in graph.initializer}
    ports = {port.name: port.type.tensor_type for port in graph.input if port.name not in constants}

    def make(random: Generator, batch: int, length: int) -> Feed:
        feed = {}
        for name, port in ports.items():
            fixed = [dim.dim_value for dim in port.shape.dim]
            shape = [n if n > 0 else length if axis else batch for axis, n in enumerate(fixed)]
            dtype = onnx.helper.tensor_dtype_to_np_dtype(port.elem_type)
            # Ones suit most integers, whether they are tokens or a mask.
            feed[name] = np.asarray(normal(random, *shape) if dtype.kind == "f" else np.ones(shape), dtype)
        return feed

    quantised = any(node.op_type in ("QuantizeLinear", "DynamicQuantizeLinear") for node in graph.node)
    return Family(make, [(1, 64)], [(3, 96)], QUANTISED_TOLERANCE if quantised else TOLERANCE)


def save(path: Path | str, feed: Feed) -> None:
    np.savez(path, allow_pickle=False, **feed)


def error(got: NDArray[Any], want: NDArray[Any]) -> float:
    """Returns the greatest difference over the greatest element. Anything but floats must be equal."""
    if got.shape != want.shape or got.dtype != want.dtype:
        return np.inf
    if np.array_equal(got, want):
        return 0
    return float(np.abs(got - want).max() / np.abs(want).max()) if want.dtype.kind == "f" else np.inf
