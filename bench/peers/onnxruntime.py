"""ONNX Runtime, which packs a graph's constants as it makes a session."""

import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from bench.cases import Case
from bench.formulas import Array, Formula
from bench.machine import usable_cores
from bench.peers import Peer

OPSET, IR_VERSION = 17, 8


def convolution(case: Case, weight: Array, bias: Array) -> Formula:
    node = helper.make_node(
        "Conv",
        ["x", "weight", "bias"],
        ["y"],
        group=case.shapes[0][1] // weight.shape[1],
        strides=[case.options["stride"]] * 2,
        pads=[weight.shape[2] // 2] * 4,
    )
    graph = helper.make_graph(
        [node],
        case.name,
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, case.shapes[0])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [None] * 4)],
        [numpy_helper.from_array(weight, "weight"), numpy_helper.from_array(bias, "bias")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = usable_cores()
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    return lambda x: session.run(None, {"x": x})[0]


PEER = Peer({}, layers={"convolution": convolution})
