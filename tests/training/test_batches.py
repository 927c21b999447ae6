import numpy as np
import pytest

from kws.search.lattice import BEGIN_WORD, ENTER
from kws.training.augmentation.acoustics import Rooms
from kws.training.data.batches import Batches
from kws.training.data.dataset import Dataset
from kws.training.data.speech import Utterance
from kws.training.folder import load_checkpoint


@pytest.mark.parametrize("uses", [1, 4])
def test_each_scene_is_heard_about_as_often_as_the_recipe_says(uses):
    network, random = load_checkpoint("tiny").network, np.random.default_rng(0)
    segments = np.array([[1 + i, ENTER if i else BEGIN_WORD, 1280 * i] for i in range(4)], np.int32)
    words = [Utterance(random.integers(-999, 999, 5120, np.int16), segments, ("word",))]
    scenes = Dataset.of(network.front_end, words, words, Rooms([], 16_000), []).training
    batches = Batches(network, scenes, streams=20, steps=80, scene_uses=uses)
    drawn = [rows for _ in range(10) for rows in batches.draw(random).segments if len(rows) > 1]
    assert len(drawn) / len({rows.tobytes() for rows in drawn}) == pytest.approx(uses, rel=0.25)
