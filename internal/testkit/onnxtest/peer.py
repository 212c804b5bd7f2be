"""Runs ONNX models for weft's tests. Each line of input names a function and its arguments, in JSON."""

import json
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx.reference import ReferenceEvaluator


def session(path: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def run(peer: str, path: str, archive: str) -> None:
    """Replaces the inputs in an archive with the model's outputs."""
    inputs = dict(np.load(archive))
    if peer == "runtime":
        runtime = session(path)
        names, outputs = [port.name for port in runtime.get_outputs()], runtime.run(None, inputs)
    else:
        evaluator = ReferenceEvaluator(path)
        names, outputs = evaluator.output_names, evaluator.run(None, inputs)
    np.savez(archive, allow_pickle=False, **dict(zip(names, outputs, strict=True)))


def installation() -> dict[str, str]:
    """Returns the versions of both packages, and the folder of ONNX's own tests."""
    data = Path(onnx.__file__).parent / "backend" / "test" / "data"
    return {"ONNX": onnx.__version__, "Runtime": onnxruntime.__version__, "Data": str(data)}


def passes(folder: str, absolute_tolerance: float) -> bool:
    """Reports whether ONNX Runtime passes one of ONNX's tests."""

    def tensors(role: str) -> list[np.ndarray]:
        files = sorted(Path(folder, "test_data_set_0").glob(f"{role}_*.pb"), key=lambda f: (len(f.name), f))
        return [onnx.numpy_helper.to_array(onnx.load_tensor(file)) for file in files]

    try:
        runtime = session(f"{folder}/model.onnx")
        feed = {port.name: x for port, x in zip(runtime.get_inputs(), tensors("input"), strict=True)}
        for got, want in zip(runtime.run(None, feed), tensors("output"), strict=True):
            np.testing.assert_allclose(got, want, rtol=1e-3, atol=absolute_tolerance, strict=True)
    except Exception:  # whatever the cause, it has not passed
        return False
    return True


def schemas() -> list[dict[str, object]]:
    """Returns each op of the standard, with the first opset that has it."""
    first: dict[tuple[str, str], int] = {}
    for schema in onnx.defs.get_all_schemas_with_history():
        key = schema.domain, schema.name
        first[key] = min(schema.since_version, first.get(key, schema.since_version))
    return [
        {"Domain": domain, "Name": name, "Since": since} for (domain, name), since in sorted(first.items())
    ]


FUNCTIONS: dict[str, Callable[..., object]] = {f.__name__: f for f in (run, installation, passes, schemas)}

for line in sys.stdin:
    name, *arguments = json.loads(line)
    try:
        reply = {"Result": FUNCTIONS[name](*arguments)}
    except Exception as error:  # the test reports it
        reply = {"Error": f"{type(error).__name__}: {error}"}
    print(json.dumps(reply), flush=True)
