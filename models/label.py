"""Transcribe the corpus's untranscribed clips with Whisper, into models/labels.tsv.xz.

    python models/label.py CORPUS/train        (needs transformers and ctranslate2)

The result is model-labelled and has errors: training drops the words that do not fit the audio.
"""

import json
import lzma
import sys
import tempfile
from pathlib import Path

import ctranslate2
import numpy as np
import soundfile
import soxr
from tqdm import trange
from transformers import WhisperProcessor

WHISPER = "openai/whisper-base.en"
RATE = 16_000
BATCH = 24
# Whisper expects 30 s of input. It copes with less, given this much silence after the speech.
PADDING_S = 4


def untranscribed(corpus: Path) -> list[tuple[float, Path]]:
    return sorted(
        (clip["duration"], manifest.parent / clip["audio_filepath"])
        for manifest in corpus.glob("*/manifest.jsonl")
        if manifest.parent.name in {"common-voice", "librispeech", "speechocean762", "barista"}
        for clip in map(json.loads, manifest.read_text().splitlines())
        if not clip["text"] and clip["duration"] < 30 - PADDING_S
    )


def read(path: Path) -> np.ndarray:
    samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
    mono: np.ndarray = soxr.resample(samples.mean(axis=1), rate, RATE)
    return mono


def main(corpus: Path) -> None:
    processor = WhisperProcessor.from_pretrained(WHISPER)
    with tempfile.TemporaryDirectory() as folder:
        ctranslate2.converters.TransformersConverter(WHISPER).convert(folder, force=True)
        whisper = ctranslate2.models.Whisper(folder, compute_type="int8", intra_threads=1)
    prompt = processor.tokenizer.convert_tokens_to_ids(
        ["<|startoftranscript|>", "<|notimestamps|>"]
    )
    clips = untranscribed(corpus)
    with lzma.open(Path(__file__).with_name("labels.tsv.xz"), "wt", encoding="utf-8") as out:
        for first in trange(0, len(clips), BATCH):
            durations, paths = zip(*clips[first : first + BATCH], strict=True)
            seconds = round(durations[-1] + PADDING_S)
            features = processor.feature_extractor(
                [read(path) for path in paths], sampling_rate=RATE, max_length=seconds * RATE
            ).input_features
            results = whisper.generate(
                ctranslate2.StorageView.from_array(np.ascontiguousarray(features, np.float32)),
                [prompt] * len(paths),
                beam_size=1,
                max_length=10 * seconds,
            )
            for path, result in zip(paths, results, strict=True):
                tokens = result.sequences_ids[0]
                if len(tokens) < 5 * seconds - 2:  # Longer, and it was repeating itself.
                    text = " ".join(processor.tokenizer.decode(tokens).split())
                    print(path.relative_to(corpus).as_posix(), text, sep="\t", file=out)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
