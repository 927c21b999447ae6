"""The acoustic model: features in, scores for each unit's events out."""

import torch
from torch import Tensor, nn

from kws.front_end import FrontEnd
from kws.lattice import EVENTS, STAY
from kws.training.recipe import Architecture

# Features lie around -3 with a spread of 3. Export folds this into the first layer.
FEATURE_OFFSET, FEATURE_SCALE = 3.0, 1 / 3


class Network(nn.Module):
    """Linear, layer norm, ReLU -> residual GRU layers -> linear."""

    def __init__(
        self, front_end: FrontEnd, architecture: Architecture, units: tuple[str, ...]
    ) -> None:
        super().__init__()
        self.front_end, self.architecture, self.units = front_end, architecture, units
        width, outputs = architecture.width, architecture.outputs_per_step
        self.project = nn.Linear(front_end.features, width)
        self.norm = nn.LayerNorm(width)
        self.layers = nn.ModuleList(nn.GRU(width, width) for _ in range(architecture.layers))
        self.events = nn.Linear(width, outputs * EVENTS * len(units))
        # Naming each frame's unit speeds up learning. It is not exported.
        self.frames = nn.Linear(width, outputs * len(units))
        # Most frames continue a phone, and there are many more ways to leave one.
        self.events.bias.data.view(outputs, EVENTS, -1)[:, STAY] += 5
        for name, weight in self.layers.named_parameters():
            if "weight_hh" in name:
                for gate in weight.data.split(width):
                    nn.init.orthogonal_(gate)

    @property
    def frame_samples(self) -> int:
        """The stretch of audio that one row of scores describes."""
        return self.front_end.step_samples // self.architecture.outputs_per_step

    @property
    def delay_samples(self) -> int:
        return round(self.architecture.delay_s * self.front_end.sample_rate)

    def initial_state(self, streams: int) -> Tensor:
        shape = self.architecture.layers, streams, self.architecture.width
        return self.events.weight.new_zeros(shape)

    def forward(self, features: Tensor, state: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Features [steps, streams, features] and state [layers, streams, width] ->

        event logits [streams, frames, events * units], unit logits [streams, frames, units],
        and the next state. The arithmetic is done in the features' dtype.
        """
        x = _cast(self.project, (features + FEATURE_OFFSET) * FEATURE_SCALE)
        x = _cast(self.norm, x).relu()
        states = []
        for layer, hidden in zip(self.layers, state.to(x.dtype).split(1), strict=True):
            output, hidden = _cast(layer, x, hidden)
            x = x + output
            states.append(hidden)
        x = x.transpose(0, 1).contiguous()
        events = _cast(self.events, x).view(len(x), -1, EVENTS * len(self.units))
        frames = _cast(self.frames, x).view(len(x), -1, len(self.units))
        return events.float(), frames.float(), torch.cat(states).float()


def _cast(module: nn.Module, *inputs: Tensor) -> Tensor:
    """Call a module with its weights in the inputs' dtype: autocast leaves a CPU GRU in float32."""
    weights = {name: p.to(inputs[0].dtype) for name, p in module.named_parameters()}
    result: Tensor = torch.func.functional_call(module, weights, inputs)
    return result
