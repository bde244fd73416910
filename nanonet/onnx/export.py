"""The ONNX file: the graph, and what its input and output mean."""

import json
from typing import Any

from nanonet import checks
from nanonet.data.tasks import Classification, MultiLabel, Regression
from nanonet.files import FilePath, replacing
from nanonet.model import Model
from nanonet.settings import describe
from nanonet.state import State

from .graph import Graph, Node
from .rules import translate

OPSET, IR_VERSION = 17, 8  # fixed, or a new onnx package would write what older runtimes refuse
TASKS = {Classification: "classification", MultiLabel: "multilabel", Regression: "regression"}


def export_onnx(model: Model, path: FilePath) -> None:
    """Write an ONNX file whose "output" is `model(x)` for an "input" x of any number of rows.

    The file's metadata holds the classes, the threshold, and how raw data is prepared.
    """
    try:
        from onnx import helper, numpy_helper
    except ImportError as error:
        raise ImportError("export_onnx needs onnx: pip install onnx.") from error

    state = checks.instance("model", model, Model, "estimator.model_ or load(path)").state
    network = state.built_network()
    state.require_measured()
    if network.theta.nbytes >= 2**31:
        raise ValueError("Cannot export this model: one ONNX file holds less than 2 GiB.")
    chain, graph = network.chain, Graph(network.dtype)
    graph.nodes.append(Node("Identity", [translate(graph, chain, "input")], "output", {}))

    kind = helper.np_dtype_to_tensor_dtype(network.dtype)
    body = helper.make_graph(
        [
            helper.make_node(operator, inputs, [output], output, **attributes)
            for operator, inputs, output, attributes in graph.nodes
        ],
        "nanonet",
        [helper.make_tensor_value_info("input", kind, ["N", *chain.input_shape])],
        [helper.make_tensor_value_info("output", kind, ["N", *chain.output_shape])],
        [numpy_helper.from_array(array, name) for name, array in graph.constants.items()],
    )
    exported = helper.make_model(
        body,
        producer_name="nanonet",
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid("", OPSET)],
    )
    helper.set_model_props(exported, _metadata(state))
    with replacing(path) as file:
        file.write(exported.SerializeToString())


def _metadata(state: State) -> dict[str, str]:
    task = state.current_task
    facts: dict[str, Any] = {
        "threshold": state.threshold,
        "bounds": getattr(task, "bounds", None),
        "columns": state.columns,
        "target_columns": state.target_columns,
        "preparation": describe(state.preparation),  # it is not in the graph
    }
    texts = {"task": TASKS[type(task)]}
    if (classes := getattr(task, "classes", state.classes)) is not None:
        facts["classes"] = list(classes) if classes.dtype.kind in "mM" else classes.tolist()
        # Once more as plain text, for a program that has no JSON parser.
        texts |= {f"class_{i}": str(label) for i, label in enumerate(classes)}
    return texts | {
        name: json.dumps(fact, ensure_ascii=False, default=str)
        for name, fact in facts.items()
        if fact is not None
    }
