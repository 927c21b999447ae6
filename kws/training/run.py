"""A training run: the loop, its log, and the folder from which it resumes."""

import json
import logging
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count, pairwise
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from kws.training.data.batches import Batch, Batches
from kws.training.data.dataset import Dataset
from kws.training.learner import Learner
from kws.training.networks.checkpoint import Checkpoint
from kws.training.networks.network import Network
from kws.training.recipe import Schedule
from kws.training.validation import Tally, validate
from kws.training.workers import agreed, rank

log = logging.getLogger(__name__)

RESUME, BEST = "resume.safetensors", "checkpoint.safetensors"


def train(
    start: Checkpoint,
    dataset: Dataset,
    schedule: Schedule,
    folder: Path,
    device: torch.device,
    teacher: Network | None = None,
) -> None:
    """Train from `start`. Each validation saves RESUME in `folder`, and the best ones BEST."""
    torch.set_flush_denormal(True)
    network, notes = start.network, {"updates": 0, "seconds": 0, "worse": 0} | start.notes
    learner = Learner(network, schedule, device, teacher)
    learner.restore(start.extras)
    batches = Batches(
        network, dataset.training, schedule.streams, schedule.steps, teacher, schedule.scene_uses
    )
    tally = Tally()
    drawn = _drawn_ahead(batches, schedule.seed, notes["updates"] + 1)
    for update, seconds, progress, last in _progress(schedule, notes["updates"], notes["seconds"]):
        if schedule.patience and notes["worse"] >= schedule.patience:
            log.info("stopped early: %d validations were no better", notes["worse"])
            break
        batch, random = next(drawn)
        logits, loss = learner.update(batch, update, progress, random)
        tally.add(loss, logits[:1], batch.segments[:1])
        if update % schedule.validate_every and not last:
            continue
        figures = tally.figures("training") | validate(network, dataset.validation, schedule)
        loss, tally = agreed(figures["validation_loss"]), Tally()
        better = loss < notes.get("best_loss", np.inf)
        notes |= {"best_loss": loss, "worse": 0} if better else {"worse": notes["worse"] + 1}
        notes |= {"updates": update, "seconds": round(seconds)}
        if rank() == 0:
            _record(folder, update, figures)
            if better or not schedule.patience:
                Checkpoint(network, notes={"updates": update}).save(folder / BEST)
            Checkpoint(network, learner.optimizer_state(), notes).save(
                folder / RESUME, torch.float32
            )


def _drawn_ahead(batches: Batches, seed: int, first: int) -> Iterator[tuple[Batch, Generator]]:
    """Each update's batch and randomness. One core makes the next while the rest learn."""

    def draw(update: int) -> tuple[Batch, Generator]:
        random = np.random.default_rng([seed, update, rank()])
        return batches.draw(random), random

    threads = torch.get_num_threads()
    torch.set_num_threads(max(1, threads - 1))
    try:
        with ThreadPoolExecutor(1) as pool:
            for current, _ in pairwise(pool.submit(draw, update) for update in count(first)):
                yield current.result()
    finally:
        torch.set_num_threads(threads)


def _progress(
    schedule: Schedule, done: int, seconds: float
) -> Iterator[tuple[int, float, float, bool]]:
    """Each update's number, the time spent, the share done, and whether it is the last."""
    began = time.monotonic() - seconds
    limit_s = 60 * schedule.minutes or np.inf
    if seconds >= limit_s:
        return
    layout = "training {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    with tqdm(total=1.0, bar_format=layout, disable=True if rank() else None) as bar:
        for update in range(done + 1, schedule.updates + 1):
            seconds = agreed(time.monotonic() - began)
            progress = min(1, max((update - 1) / schedule.updates, seconds / limit_s))
            bar.update(progress - bar.n)
            yield update, np.ceil(seconds), progress, progress == 1 or update == schedule.updates
            if progress == 1:
                return


def _record(folder: Path, update: int, figures: dict[str, float]) -> None:
    log.info("update %d: %s", update, ", ".join(f"{k} {v:.4f}" for k, v in figures.items()))
    with (folder / "log.jsonl").open("a") as file:
        print(json.dumps({"update": update} | figures), file=file)
    with SummaryWriter(folder / "tensorboard") as writer:
        for name, value in figures.items():
            writer.add_scalar(name.replace("_", "/", 1), value, update)
