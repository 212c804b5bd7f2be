"""ONNX Runtime, which packs a graph's constants as it makes a session."""

from dataclasses import replace

import onnxruntime
from onnx import NodeProto, TensorProto, helper, numpy_helper

from bench.cases import Case
from bench.formulas import Array, Formula
from bench.machine import usable_cores
from bench.peers import Peer

OPSET, IR_VERSION = 17, 8
MICROSOFT = "com.microsoft"


def convolution(case: Case, weight: Array, bias: Array) -> Formula:
    node = helper.make_node(
        "Conv",
        ["x", "weight", "bias"],
        ["y"],
        group=case.shapes[0][1] // weight.shape[1],
        strides=[case.options["stride"]] * 2,
        pads=[weight.shape[2] // 2] * 4,
    )
    return run(case, node, weight=weight, bias=bias)


def pool(case: Case) -> Formula:
    options = case.options
    return run(
        case,
        helper.make_node(
            "AveragePool" if options["average"] else "MaxPool",
            ["x"],
            ["y"],
            kernel_shape=[options["size"]] * 2,
            strides=[options["stride"]] * 2,
            pads=[options["padding"]] * 4,
            count_include_pad=1 if options["average"] else None,
        ),
    )


def grouped_linear(case: Case, words: Array, scales: Array) -> Formula:
    """MatMulNBits has the same bytes, but those of each output together. It computes in float32."""
    rows, groups, size, per_word = case.shapes[0]
    out, depth = words.shape[0] * words.shape[3], groups * size * per_word
    options = {
        "K": depth,
        "N": out,
        "bits": 32 // per_word,
        "block_size": size * per_word,
        "accuracy_level": 1,
    }
    node = helper.make_node("MatMulNBits", ["x", "codes", "scales"], ["y"], domain=MICROSOFT, **options)
    codes = words.transpose(0, 3, 1, 2).copy().view("uint8").reshape(out, groups, -1)
    f = run(
        replace(case, shapes=[[rows, depth]]), node, codes=codes, scales=scales.transpose(0, 2, 1).ravel()
    )
    return lambda x: f(x.reshape(rows, depth))


def run(case: Case, node: NodeProto, **constants: Array) -> Formula:
    """Returns the function from x to y of a graph with one node."""
    graph = helper.make_graph(
        [node],
        case.name,
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, case.shapes[0])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid(MICROSOFT, 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = usable_cores()
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    return lambda x: session.run(None, {"x": x})[0]


PEER = Peer({}, layers={"convolution": convolution, "grouped_linear": grouped_linear, "pool": pool})
