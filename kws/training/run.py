"""A training run: the loop, its log, and the folder from which it resumes."""

import json
import logging
import time
from pathlib import Path

import numpy as np
import torch
from tqdm import trange

from kws.training.batches import Batches
from kws.training.checkpoint import Checkpoint
from kws.training.dataset import Dataset
from kws.training.decoding import phone_errors
from kws.training.learner import Learner
from kws.training.loss import sequence_loss
from kws.training.network import Network
from kws.training.recipe import Schedule
from kws.training.scenes import Scenes

log = logging.getLogger(__name__)

VALIDATION_BATCHES = 8


def train(
    start: Checkpoint, dataset: Dataset, schedule: Schedule, folder: Path, device: torch.device
) -> Network:
    """Train from `start`, saving progress in `folder` at each validation."""
    network = start.network
    learner = Learner(network, schedule, device)
    learner.restore(start.extras)
    batches = Batches(network, dataset.training, schedule.streams, schedule.steps)
    done, cpu_s = start.notes.get("updates", 0), start.notes.get("cpu_s", 0) - time.process_time()
    losses, edits = [], np.zeros(2)
    progress = trange(
        done, schedule.updates, initial=done, total=schedule.updates, desc="training", disable=None
    )
    for update in progress:
        batch = batches.draw(np.random.default_rng([schedule.seed, update]))
        warmup = (update + 1) / schedule.warmup_updates
        decay = (1 - update / schedule.updates) / schedule.decay_share
        logits, loss = learner.update(batch, min(1, warmup, decay))
        losses.append(loss)
        edits += phone_errors(logits[:2], batch.segments[:2], network.units)
        progress.set_postfix(loss=f"{loss:.3f}", refresh=False)
        if (update + 1) % schedule.validate_every == 0 or update + 1 == schedule.updates:
            notes = {"updates": update + 1, "cpu_s": round(cpu_s + time.process_time())}
            figures = {"loss": float(np.mean(losses)), "phone_error": edits[0] / max(edits[1], 1)}
            figures |= validate(network, dataset.validation, schedule)
            log.info(
                "update %d: %s", update + 1, ", ".join(f"{k} {v:.4f}" for k, v in figures.items())
            )
            with (folder / "log.jsonl").open("a") as file:
                print(json.dumps(notes | figures), file=file)
            Checkpoint(network, learner.optimizer_state(), notes).save(
                folder / "resume.safetensors", torch.float32
            )
            Checkpoint(network, notes=notes).save(folder / "checkpoint.safetensors")
            losses, edits = [], np.zeros(2)
    return network.cpu().eval()


@torch.no_grad()
def validate(network: Network, scenes: Scenes, schedule: Schedule) -> dict[str, float]:
    """Loss and phone error on the same scenes every time, augmented as in training."""
    batches = Batches(network.eval(), scenes, schedule.streams, schedule.steps)
    random = np.random.default_rng(0)
    state = network.initial_state(schedule.streams)
    loss, edits = 0.0, np.zeros(2)
    for _ in range(VALIDATION_BATCHES):
        batch = batches.draw(random)
        state = state * ~batch.fresh.to(state.device)[:, None]
        logits, _, state = network(batch.features.to(state), state)
        loss += sequence_loss(logits, batch.segments).item() / VALIDATION_BATCHES
        edits += phone_errors(logits, batch.segments, network.units)
    return {"validation_loss": loss, "validation_phone_error": edits[0] / max(edits[1], 1)}
