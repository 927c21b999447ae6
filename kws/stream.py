"""One audio stream's state in a model, advanced a step at a time without allocating."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from onnxruntime import OrtValue

from kws.model import Model
from kws.search import Tables


def initial_state(model: Model, tables: Tables) -> dict[str, NDArray[np.float32]]:
    """Zeros for each input that the model returns, a step on, as "next_" and its name."""
    states = tables["decay"].shape[1]
    return {
        output.name.removeprefix("next_"): np.zeros(
            [size if isinstance(size, int) else states for size in output.shape], np.float32
        )
        for output in model.session.get_outputs()
        if output.name.startswith("next_")
    }


class Stream:
    """After each step, `scores` and `faded_scores` hold a value for each keyword."""

    def __init__(self, model: Model, tables: Tables) -> None:
        session = model.session
        both = np.zeros_like(tables["scale"])
        self.scores, self.faded_scores = both
        self._samples = np.zeros(model.description.front_end.step_samples, np.float32)
        # Two sets of state take turns as input and output. The bindings borrow these arrays.
        self._states = initial_state(model, tables), initial_state(model, tables)
        self._tables = tables
        self._bindings = []
        for before, after in (self._states, self._states[::-1]):
            binding = session.io_binding()
            for name, array in ({"samples": self._samples} | tables | before).items():
                binding.bind_ortvalue_input(name, OrtValue.ortvalue_from_numpy(array))
            outputs = {f"next_{name}": array for name, array in after.items()}
            for name, array in (outputs | {"scores": both}).items():
                binding.bind_ortvalue_output(name, OrtValue.ortvalue_from_numpy(array))
            self._bindings.append(binding)
        self._run = session.run_with_iobinding
        self.reset()

    def reset(self) -> None:
        self.steps = self._filled = 0
        for array in self._states[0].values():
            array.fill(0)

    @property
    def samples_seen(self) -> int:
        return self.steps * len(self._samples) + self._filled

    def feed(self, samples: NDArray[np.float32]) -> Iterator[None]:
        """Take mono samples at the model's rate, and yield after each step that they complete."""
        buffer, filled, position = self._samples, self._filled, 0
        size, remaining = len(buffer), len(samples)
        while remaining >= size - filled:
            taken = size - filled
            buffer[filled:] = samples[position : position + taken]
            self._run(self._bindings[self.steps & 1])
            self.steps += 1
            self._filled = filled = 0
            position += taken
            remaining -= taken
            yield
        if remaining:
            buffer[filled : filled + remaining] = samples[position:]
            self._filled = filled + remaining
