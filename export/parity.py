"""Checking an exported model against torch."""

import numpy as np
import onnx
import torch
from numpy.typing import NDArray

from kws.keyword import Keyword
from kws.model import Model
from kws.phrase_set import PhraseSet
from kws.stream import initial_state
from kws.training.features import log_features, mel_power
from kws.training.network import Network


@torch.no_grad()
def torch_events(network: Network, samples: NDArray[np.float32]) -> NDArray[np.float32]:
    """Event probabilities [frames, events * units], from the whole sequence at once."""
    mel = mel_power(network.front_end, torch.from_numpy(samples))[:, None]
    features, _ = log_features(network.front_end, mel, torch.zeros(1))
    logits, _, _ = network.eval()(features, network.initial_state(1))
    events: NDArray[np.float32] = logits[0].softmax(-1).numpy()
    return events


def onnx_events(content: bytes, samples: NDArray[np.float32]) -> NDArray[np.float32]:
    """The same from an exported file, a step at a time."""
    graph = onnx.load_from_string(content)
    softmax = next(node.output[0] for node in graph.graph.node if node.op_type == "Softmax")
    graph.graph.output.append(onnx.helper.make_empty_tensor_value_info(softmax))
    model = Model(graph.SerializeToString(), "the exported model")
    description = model.description
    tables = PhraseSet([Keyword("any", spoken=(f"/{description.units[1]}/",))], description).tables
    state, step = initial_state(model, tables), description.front_end.step_samples
    names = [softmax, *(f"next_{name}" for name in state)]
    rows = []
    for block in samples[: len(samples) // step * step].reshape(-1, step):
        events, *after = model.session.run(names, {"samples": block} | tables | state)
        state = dict(zip(state, after, strict=True))
        rows.append(events.reshape(description.outputs_per_step, -1))
    frames = np.concatenate(rows)
    return np.asarray(frames / frames.sum(axis=1, keepdims=True))


def parity_error(network: Network, content: bytes, samples: NDArray[np.float32]) -> float:
    """The share of probability that the file and torch place differently, in the mean frame."""
    difference = torch_events(network, samples) - onnx_events(content, samples)
    return float(np.abs(difference).sum(axis=1).mean() / 2)
