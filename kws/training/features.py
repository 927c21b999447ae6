"""The front end in torch, over whole sequences."""

import torch
from torch import Tensor

from kws.front_end import FrontEnd


def power_spectra(front_end: FrontEnd, samples: Tensor, hop_samples: int = 0) -> Tensor:
    """[samples] -> [frames, bins]. Frame i ends i + 1 hops in; another hop changes the tempo."""
    hop = hop_samples or front_end.hop_samples
    padded = torch.nn.functional.pad(samples, (front_end.window_samples - hop, 0))
    frames = padded.unfold(0, front_end.window_samples, hop) * torch.from_numpy(front_end.window())
    spectra: Tensor = torch.fft.rfft(frames)
    squares = torch.view_as_real(spectra).square_()
    return squares[..., 0] + squares[..., 1]


def mel_power(front_end: FrontEnd, samples: Tensor) -> Tensor:
    """[samples] -> [steps, features], without the last step if it is incomplete."""
    whole = samples[: len(samples) // front_end.step_samples * front_end.step_samples]
    mel = power_spectra(front_end, whole) @ torch.from_numpy(front_end.filters())
    return mel.view(-1, front_end.features)


def log_features(front_end: FrontEnd, mel: Tensor, level: Tensor) -> tuple[Tensor, Tensor]:
    """Mel power [steps, batch, features] and level [batch] -> features and the next level."""
    levels = []
    for power in mel.mean(-1) + front_end.quietest_level:
        level = level.lerp(power, front_end.level_rate)
        levels.append(level)
    return (mel / torch.stack(levels)[..., None]).add_(front_end.floor).log_(), level
