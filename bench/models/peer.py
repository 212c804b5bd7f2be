"""ONNX Runtime's side. It answers the same requests as weft's, which worker/main.go describes."""

import json
import statistics
import sys
import time
from typing import Any

import numpy as np
import onnxruntime

from bench.machine import usable_cores
from bench.models.inputs import CACHES, Feed, save

MIN_CALLS = 3


class Worker:
    def read(self, paths: list[str]) -> dict[str, Any]:
        self.feeds: list[Feed] = [dict(np.load(path)) for path in paths]
        return {}

    def load(self, path: str) -> dict[str, Any]:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = usable_cores(), 3
        self.session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        self.outputs = [port.name for port in self.session.get_outputs()]
        return {}

    def run(self) -> dict[str, Any]:
        for feed in self.feeds:
            self.session.run(self.outputs, feed)
        return {}

    def repeat(self, seconds: float) -> dict[str, Any]:
        times: list[float] = []
        run, outputs, feed = self.session.run, self.outputs, self.feeds[0]
        end = time.perf_counter() + seconds
        while (began := time.perf_counter()) < end or len(times) < MIN_CALLS:
            run(outputs, feed)
            times.append(time.perf_counter() - began)
        return {"median": statistics.median(times)}

    def generate(self, count: int) -> dict[str, Any]:
        feed, tokens = self.feeds[0], []
        outputs = ["logits", *(f"present.{name}" for name in CACHES)]
        pasts = [f"past_key_values.{name}" for name in CACHES]
        prompt = feed["input_ids"].shape[1]
        for position in range(prompt, prompt + count):
            logits, *caches = self.session.run(outputs, feed)
            tokens.append(int(logits[0, -1].argmax()))
            feed = {
                "input_ids": np.array([tokens[-1:]]),
                "attention_mask": np.ones((1, position + 1), np.int64),
                "position_ids": np.array([[position]]),
                **dict(zip(pasts, caches, strict=True)),
            }
        return {"tokens": tokens}

    def save(self, feed: int, path: str) -> dict[str, Any]:
        results = self.session.run(self.outputs, self.feeds[feed])
        save(path, dict(zip(self.outputs, results, strict=True)))
        return {}


def main() -> None:
    worker = Worker()
    for line in sys.stdin:
        answer: dict[str, Any] = {}
        steps, began = json.loads(line), time.perf_counter()
        try:
            for step in steps:
                answer |= getattr(worker, step.pop("do"))(**step)
        except Exception as e:  # one model's failure should not cost the others' figures
            answer["failed"] = str(e)[:300]
        print(json.dumps(answer | {"seconds": time.perf_counter() - began}), flush=True)


if __name__ == "__main__":
    main()
