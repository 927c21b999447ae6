"""Parallel streams of scenes, through which the network's state is carried."""

from collections import deque
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from kws.search.lattice import ENTER, SILENCE
from kws.training.augmentation.scenes import Scene, Scenes
from kws.training.networks.network import Network

RESET_CHANCE = 0.1
# A stream falls quiet, and then stays so for a while: a listener mostly hears no speech.
QUIET_CHANCE, STILL_QUIET_CHANCE = 0.03, 0.5
# A scene that is heard again is drawn from this many of the latest.
KEPT_SCENES = 8192


@dataclass(frozen=True)
class Batch:
    """Features [steps, streams, features], and which streams [streams] start from nothing.

    Segments are rows of unit, entering event and first frame; `units` and `teacher_shares`
    (NaN where the schedule decides) are [streams, frames]. `for_teacher` is the same audio as a
    teacher takes it.
    """

    features: Tensor
    fresh: Tensor
    segments: list[NDArray[np.int32]]
    units: Tensor
    teacher_shares: NDArray[np.float32]
    for_teacher: Batch | None = None


class Batches:
    """Each spoken scene is heard `scene_uses` times on average."""

    def __init__(
        self,
        network: Network,
        scenes: Scenes,
        streams: int,
        steps: int,
        teacher: Network | None = None,
        scene_uses: int = 1,
    ) -> None:
        self.network, self.teacher, self.scenes, self.steps = network, teacher, scenes, steps
        self._levels = {n: torch.zeros(streams) for n in (network, teacher) if n}
        self._quiet = np.zeros(streams, bool)
        self._reuse_chance = 1 - 1 / scene_uses
        self._kept: deque[Scene] = deque(maxlen=KEPT_SCENES if scene_uses > 1 else 0)

    def draw(self, random: Generator) -> Batch:
        streams = len(self._quiet)
        chance = np.where(self._quiet, STILL_QUIET_CHANCE, QUIET_CHANCE)
        self._quiet = random.random(streams) < chance
        scenes = [self._scene(random, spoken=not quiet) for quiet in self._quiet]
        fresh = torch.from_numpy(random.random(streams) < RESET_CHANCE)
        # Whatever came before speech is usually quieter than it, and often by far.
        gains = np.where(self._quiet, 10 ** random.uniform(-4, 0, streams), 1).astype(np.float32)

        def batch(network: Network, for_teacher: Batch | None = None) -> Batch:
            mel = torch.stack([scene.mels[network.front_end] for scene in scenes], dim=1)
            mel *= torch.from_numpy(gains)[:, None]
            features, self._levels[network] = network.features(mel, self._levels[network] * ~fresh)
            return Batch(features, fresh, *self._labels(network, scenes), for_teacher)

        return batch(self.network, batch(self.teacher) if self.teacher else None)

    def _scene(self, random: Generator, spoken: bool) -> Scene:
        if spoken and self._kept and random.random() < self._reuse_chance:
            return self._kept[int(random.integers(len(self._kept)))]
        front_ends = {network.front_end for network in self._levels}
        scene = self.scenes.render(random, self.steps, front_ends, spoken)
        if spoken:
            self._kept.append(scene)
        return scene

    def _labels(
        self, network: Network, scenes: list[Scene]
    ) -> tuple[list[NDArray[np.int32]], Tensor, NDArray[np.float32]]:
        frames = np.arange(self.steps * network.architecture.outputs_per_step)
        segments = [_in_frames(network, scene.segments, len(frames)) for scene in scenes]
        units = [s[np.searchsorted(s[:, 2], frames, "right") - 1, 0] for s in segments]
        shares = np.full((len(scenes), len(frames)), np.nan, np.float32)
        described = frames * network.frame_samples - network.delay_samples
        for row, scene in zip(shares, scenes, strict=True):
            for start, end, share in scene.lessons:
                row[(start <= described) & (described < end)] = share
        return segments, torch.from_numpy(np.stack(units)).long(), shares


def _in_frames(network: Network, segments: NDArray[np.int32], frames: int) -> NDArray[np.int32]:
    """Delayed, with at least a frame for each segment, and starting with a pause."""
    delayed = segments[int(segments[0, 0] == SILENCE) :].copy()
    starts = np.rint((delayed[:, 2] + network.delay_samples) / network.frame_samples)
    order = np.arange(1, len(starts) + 1)
    delayed[:, 2] = np.maximum.accumulate(np.maximum(starts - order, 0)) + order
    return np.vstack([[SILENCE, ENTER, 0], delayed[delayed[:, 2] < frames]], dtype=np.int32)
