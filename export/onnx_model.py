"""Checkpoint -> one ONNX file that holds the front end, the network and the search."""

import onnx

from kws.calibration import Calibration
from kws.model import METADATA_KEY, Description
from kws.training.checkpoint import Checkpoint
from kws_export.front_end_graph import add_front_end
from kws_export.graph import Graph
from kws_export.network_graph import add_network
from kws_export.search_graph import add_search


def build_model(checkpoint: Checkpoint, *, int8: bool = True) -> bytes:
    network, architecture = checkpoint.network, checkpoint.network.architecture
    graph = Graph()
    features = add_front_end(graph, network.front_end)
    add_search(graph, add_network(graph, network, features, int8), architecture.outputs_per_step)
    model = graph.model()
    description = Description(
        network.front_end,
        network.units,
        architecture.outputs_per_step,
        architecture.delay_s,
        Calibration(**checkpoint.notes.get("calibration", {})),
    )
    onnx.helper.set_model_props(model, {METADATA_KEY: description.to_json()})
    onnx.checker.check_model(model)
    content: bytes = model.SerializeToString()
    return content
