"""A recipe's data, ready to draw scenes from."""

import logging
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import torch

from kws.errors import KwsError
from kws.training.acoustics import Noises, Rooms, Samples
from kws.training.alignment import Aligner, FlatStart
from kws.training.cache import AudioCache
from kws.training.corpus import read_corpus, read_labels
from kws.training.precision import fastest_dtype
from kws.training.recipe import Recipe
from kws.training.scenes import Scenes
from kws.training.speech import Transcribed

log = logging.getLogger(__name__)

ALIGNER_CLIPS = 12_000
ALIGNER_LONGEST_S = 8


@dataclass(frozen=True)
class Dataset:
    training: Scenes
    validation: Scenes

    @staticmethod
    def prepare(recipe: Recipe, units: tuple[str, ...], corpus: Path, folder: Path) -> "Dataset":
        """Decode and align what is not yet in the cache `folder`."""
        data, front_end = recipe.data, recipe.front_end
        rate = front_end.sample_rate
        labels = read_labels(Path(data.labels), corpus) if data.labels else {}
        sources = []
        for source in data.speech:
            clips = read_corpus(corpus / source.path)
            clips = [replace(clip, text=clip.text or labels.get(clip.path, "")) for clip in clips]
            sources.append(Transcribed(source, clips, units, rate, folder))

        @cache
        def aligner() -> Aligner:
            pairs = [(source, i) for source in sources for i in source.words]
            if not pairs:
                raise KwsError(f"{corpus}: no clip has both audio and a transcript")
            seconds = np.array([len(source.audio[i]) / rate for source, i in pairs])
            odds = np.where(seconds < ALIGNER_LONGEST_S, seconds**2, 1e-3)
            count = min(len(pairs), ALIGNER_CLIPS)
            chosen = np.random.default_rng(0).choice(len(pairs), count, False, odds / odds.sum())
            model = FlatStart(front_end, len(units), fastest_dtype(torch.device("cpu")))
            examples = [
                (source.audio[i], source.lattice(i)) for source, i in map(pairs.__getitem__, chosen)
            ]
            model.fit(examples, data.aligner_updates)
            return model

        def recordings(paths: tuple[str, ...]) -> list[Samples]:
            files = [clip.path for path in paths for clip in read_corpus(corpus / path)]
            audio = AudioCache(files, rate, folder)
            return [audio[i] for i in range(len(audio))]

        splits = [source.split(aligner) for source in sources]
        rooms, noise = Rooms(recordings(data.rooms), rate), recordings(data.noise)
        scenes = []
        for side, name in enumerate(("training", "validation")):
            utterances = [utterance for split in splits for utterance in split[side]]
            if not utterances:
                raise KwsError(
                    f"{corpus}: no speech is left for {name}; add speakers or change held_out"
                )
            voices = [utterance.samples for utterance in utterances]
            log.info("%s: %.2f h of speech", name, sum(map(len, voices)) / rate / 3600)
            scenes.append(Scenes(front_end, utterances, rooms, Noises(noise, voices)))
        return Dataset(*scenes)
