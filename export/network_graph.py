"""One step of the network as ONNX nodes.

The GRU is written out as matrix products, because ONNX Runtime's GRU node has no int8 form.
"""

from kws.training.network import FEATURE_OFFSET, FEATURE_SCALE, Network
from kws_export.graph import Graph, Value


def add_network(graph: Graph, network: Network, features: Value, int8: bool) -> Value:
    """Declare the hidden state, and return event scores [1, outputs_per_step * events * units]."""
    weights = {name: tensor.float().numpy() for name, tensor in network.state_dict().items()}
    width = network.architecture.width

    project = weights["project.weight"] * FEATURE_SCALE
    bias = weights["project.bias"] + project.sum(axis=1) * FEATURE_OFFSET
    x = graph.linear("project", features, project, bias, int8)
    norm = [graph.constant(weights[name], name) for name in ("norm.weight", "norm.bias")]
    x = x.apply("LayerNormalization", *norm, epsilon=network.norm.eps).apply("Relu")

    def gates(layer: int, side: str, source: Value) -> list[Value]:
        weight, bias = (weights[f"layers.{layer}.{part}_{side}_l0"] for part in ("weight", "bias"))
        return graph.linear(f"layers.{layer}.{side}", source, weight, bias, int8).split(
            [2 * width, width], 1
        )

    for layer in range(network.architecture.layers):
        hidden = graph.input(f"hidden_{layer}", [1, width])
        # torch's convention: gates in the order r, z, n; reset after the product; z keeps.
        (x_gates, x_new), (h_gates, h_new) = gates(layer, "ih", x), gates(layer, "hh", hidden)
        reset, keep = (x_gates + h_gates).sigmoid().split([width, width], 1)
        new = (x_new + reset * h_new).tanh()
        hidden = new + keep * (hidden - new)
        x += hidden
        graph.output(f"next_hidden_{layer}", hidden, [1, width])

    # Each frame's scores matter only up to a factor, so one softmax can serve them all.
    return graph.linear("events", x, weights["events.weight"], weights["events.bias"], int8).apply(
        "Softmax"
    )
