"""The phrase search as ONNX nodes: the forward algorithm over the tables of `kws.search`."""

import numpy as np

from kws.search import IMPOSSIBLE
from kws_export.graph import Graph, Value


def add_search(graph: Graph, events: Value, outputs_per_step: int) -> None:
    """From event scores [1, outputs_per_step * events * units], declare the scores."""
    state = graph.input("search", [2, "states"])
    sources = graph.input("sources", [2, "arcs"], np.int32)
    arc_shape = graph.input("arc_shape", [3], np.int64)
    weights = graph.input("totals", ["states_but_two", 2])
    for frame in range(outputs_per_step):
        labels = graph.input(f"events_{frame}", [1, "arcs"], np.int32)
        arcs = _pick(state, sources) * _pick(events, labels)
        reached = arcs.apply("Reshape", arc_shape).apply("ReduceSum", [1], keepdims=0)
        # The bias gets a state of zeros going, and is negligible afterwards.
        totals = reached.apply("Gemm", weights, [1.0])
        state = reached.apply("Concat", totals, axis=1)
    total = _pick(totals, graph.constant([[1], [1]]))
    state = (state / total * graph.input("decay", [2, "states"])).apply("Max", IMPOSSIBLE)

    ends = _pick(state, graph.input("finals", [2, "ends"], np.int32))
    ends = ends.apply("Reshape", graph.input("final_shape", [3], np.int64))
    logs = ends.apply("ReduceSum", [1], keepdims=0).apply("Log")
    shape = (2, "keywords")
    graph.output("scores", logs * graph.input("scale", shape) + graph.input("offset", shape), shape)
    graph.output("next_search", state, [2, "states"])


def _pick(data: Value, columns: Value) -> Value:
    # GatherElements is six times as fast as Gather, which copies element by element.
    return data.apply("GatherElements", columns, axis=1)
