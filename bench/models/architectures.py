"""Exports well-known architectures to ONNX. The networks have seeded, random weights."""

import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

os.environ["HF_HUB_OFFLINE"] = "1"  # nothing is downloaded; transformers reads this as it is imported

import numpy as np
import onnxruntime
import skl2onnx
import torch
import torchvision
import transformers
from onnxruntime.quantization import quantize_dynamic
from sklearn import datasets, ensemble, linear_model, pipeline, preprocessing

from bench.models import inputs
from bench.models.inputs import Feed


@dataclass(frozen=True)
class Network:
    """A module, with what an exporter must be told about it."""

    module: torch.nn.Module
    example: Feed  # no free length in it may be 0 or 1, which the exporter would take to be fixed
    axes: Sequence[dict[int, str]]  # the names of each input's free lengths
    outputs: Sequence[str]
    starred: int = 0  # how many of the last inputs the module takes as *args
    optimise: bool = True


class Encoder(torch.nn.Module):  # type: ignore[misc]
    """BERT, with the sizes of MiniLM-L6."""

    def __init__(self) -> None:
        super().__init__()
        config = transformers.BertConfig(
            vocab_size=inputs.ENCODER_VOCABULARY,
            hidden_size=384,
            num_hidden_layers=6,
            num_attention_heads=12,
            intermediate_size=1536,
            attn_implementation="eager",
        )
        self.bert = transformers.BertModel(config, add_pooling_layer=False)

    def forward(self, tokens: torch.Tensor, mask: torch.Tensor, types: torch.Tensor) -> torch.Tensor:
        return self.bert(input_ids=tokens, attention_mask=mask, token_type_ids=types).last_hidden_state


class Decoder(torch.nn.Module):  # type: ignore[misc]
    """A small Llama, which takes and returns each layer's keys and values as plain tensors."""

    def __init__(self) -> None:
        super().__init__()
        heads = 8
        config = transformers.LlamaConfig(
            vocab_size=inputs.DECODER_VOCABULARY,
            hidden_size=heads * inputs.HEAD_SIZE,
            intermediate_size=768,
            num_hidden_layers=inputs.DECODER_LAYERS,
            num_attention_heads=heads,
            num_key_value_heads=inputs.CACHED_HEADS,
            attn_implementation="eager",
        )
        self.llama = transformers.LlamaForCausalLM(config)

    def forward(
        self, tokens: torch.Tensor, mask: torch.Tensor, positions: torch.Tensor, *past: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        cache = transformers.DynamicCache()
        for layer in range(inputs.DECODER_LAYERS):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        out = self.llama(
            input_ids=tokens,
            attention_mask=mask,
            position_ids=positions,
            past_key_values=cache,
            use_cache=True,
        )
        return out.logits, *(x for layer in out.past_key_values.layers for x in (layer.keys, layer.values))


def minilm() -> Network:
    example = inputs.sentences(inputs.generator(), 2, 16)
    return Network(Encoder(), example, [{0: "batch", 1: "seq"}] * 3, ["last_hidden_state"])


def llama() -> Network:
    axes = [{0: "batch", 1: name} for name in ("seq", "total", "seq")]
    axes += [{0: "batch", 2: "past"}] * len(inputs.CACHES)
    outputs = ["logits", *(f"present.{name}" for name in inputs.CACHES)]
    example = inputs.continuations(inputs.generator(), 2, 3, 5)
    return Network(Decoder(), example, axes, outputs, starred=len(inputs.CACHES))


def classifier(module: torch.nn.Module, optimise: bool = True) -> Network:
    # Without statistics from a batch, the activations of random weights would vanish.
    for layer in module.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = None
    with torch.no_grad():
        module.train()(torch.randn(8, 3, 224, 224))
    return Network(
        module, inputs.images(inputs.generator(), 2), [{0: "batch"}], ["logits"], optimise=optimise
    )


NETWORKS: dict[str, Callable[[], Network]] = {
    "minilm": minilm,
    "llama": llama,
    # The optimiser of onnxscript 0.5.6 changes this one's results.
    "resnet18": lambda: classifier(torchvision.models.resnet18(), optimise=False),
    "mobilenetv2": lambda: classifier(torchvision.models.mobilenet_v2()),
}


def export_network(name: str, exporter: str, path: Path) -> None:
    """Writes a network with PyTorch's new exporter, "dynamo", or with its old one, "script"."""
    torch.manual_seed(0)
    network = NETWORKS[name]()
    if exporter == "dynamo":
        shapes = [dict(axes) for axes in network.axes]
        plain, starred = shapes[: len(shapes) - network.starred], shapes[len(shapes) - network.starred :]
        options = {
            "dynamo": True,
            "dynamic_shapes": (*plain, tuple(starred)) if starred else tuple(plain),
            "optimize": network.optimise,
            "external_data": False,
            "verbose": False,
        }
    else:
        free = dict(zip(network.example, network.axes, strict=True))
        options = {"dynamo": False, "dynamic_axes": free, "opset_version": 17}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.module.eval(),
            tuple(map(torch.from_numpy, network.example.values())),
            path,
            input_names=list(network.example),
            output_names=network.outputs,
            **options,
        )
    check(network.module, inputs.FAMILIES[name], path)


def check(module: torch.nn.Module, family: inputs.Family, path: Path) -> None:
    """Fails unless the export agrees with its module, at sizes that the exporter has not seen."""
    session = onnxruntime.InferenceSession(path)
    for size, feed in family.feeds().items():
        with torch.no_grad():
            wanted = module(*map(torch.from_numpy, feed.values()))
        wanted = wanted if isinstance(wanted, tuple) else (wanted,)
        for got, want in zip(session.run(None, feed), wanted, strict=True):
            if not (error := inputs.error(got, want.numpy())) <= family.tolerance:
                raise RuntimeError(f"the export {path.name} differs from PyTorch by {error:.1e} at {size}")


def export_estimator(name: str, path: Path) -> None:
    """Trains a "forest", or else a scaler with a logistic regression, on scikit-learn's digits."""
    pixels, labels = datasets.load_digits(return_X_y=True)
    pixels = pixels.astype(np.float32)
    if name == "forest":
        estimator = ensemble.RandomForestClassifier(50, random_state=0)
    else:
        regression = linear_model.LogisticRegression(max_iter=500)
        estimator = pipeline.make_pipeline(preprocessing.StandardScaler(), regression)
    estimator.fit(pixels[:1400], labels[:1400])
    path.write_bytes(skl2onnx.to_onnx(estimator, pixels[:1], options={"zipmap": False}).SerializeToString())


def export(name: str, path: Path) -> None:
    """Writes one of export.NAMES. The quantised MiniLM is made from minilm_script.onnx in the same folder."""
    family, form = name.split("_")
    if family == "digits":
        export_estimator(form, path)
    elif form == "int8":
        quantize_dynamic(path.with_name(f"{family}_script.onnx"), path)
    else:
        export_network(family, form, path)
