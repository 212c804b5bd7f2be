"""Evaluates functions and their gradients with PyTorch, for package torchtest.

Each line of standard input is a request, and gets one line of standard output. Both are JSON,
with the fields of the types in peer.go.
"""

import base64
import json
import sys
import traceback
import warnings
from typing import Any

import torch


def decode(array: dict[str, Any] | None, widen: bool) -> torch.Tensor | None:
    if array is None:
        return None
    dtype, shape = getattr(torch, array["DType"]), array["Shape"] or []
    data = bytearray(base64.b64decode(array["Data"] or ""))
    x = torch.frombuffer(data, dtype=dtype).reshape(shape) if data else torch.empty(shape, dtype=dtype)
    return x.double() if widen and x.is_floating_point() else x


def encode(x: torch.Tensor) -> dict[str, Any]:
    flat = torch.empty(x.numel(), dtype=x.dtype).copy_(x.detach().reshape(-1))
    data = base64.b64encode(flat.view(torch.uint8).numpy().tobytes()).decode()
    return {"DType": str(x.dtype).removeprefix("torch."), "Shape": list(x.shape), "Data": data}


def flatten(result: object) -> list[Any]:
    if isinstance(result, tuple | list):
        return [x for part in result for x in flatten(part)]
    return [result]


def gradients(results: list[Any], seeds: list[Any], inputs: list[Any]) -> list[Any]:
    pairs = zip(results, seeds, strict=False)  # the caller reports a wrong number of results
    terms = [(y * seed).sum() for y, seed in pairs if y.requires_grad and y.shape == seed.shape]
    if not terms:
        return [torch.zeros_like(x) for x in inputs]
    return list(torch.autograd.grad(terms, inputs, allow_unused=True, materialize_grads=True))


def answer(request: dict[str, Any]) -> dict[str, Any]:
    widen, source = request["Widen"], request["Source"]
    torch.set_default_dtype(torch.float64 if widen else torch.float32)
    names: dict[str, Any] = {"torch": torch, "F": torch.nn.functional}
    exec(source if "def f(" in source else "f = " + source, names)
    inputs: list[Any] = [decode(x, widen) for x in request["Inputs"] or []]
    wanted = [inputs[i].requires_grad_() for i in request["Wanted"] or []]
    results = flatten(names["f"](*inputs))
    reply = {"Results": [encode(y) for y in results]}
    if wanted:
        seeds = [decode(x, widen) for x in request["Seeds"]]
        reply["Gradients"] = [encode(g) for g in gradients(results, seeds, wanted)]
    return reply


def main() -> None:
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    replies, sys.stdout = sys.stdout, sys.stderr  # so that a function may print
    for line in sys.stdin:
        try:
            reply = answer(json.loads(line))
        except Exception:
            reply = {"Error": traceback.format_exc(limit=-2)}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
