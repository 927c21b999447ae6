"""How often a whole command has every slot right: real coffee orders, then synthetic voices.

The orders, their labels, their grammar and the noises come from a clone of
https://github.com/Picovoice/speech-to-intent-benchmark.
"""

import argparse
import json
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from numpy.random import Generator
from numpy.typing import NDArray
from tables import print_heading, print_row

from kws import Keyword, Spotter
from kws.audio.folder import audio_files
from kws.audio_file import read_mono
from kws.pronunciation.word import unit_name
from kws.search.word_graph import Arc, Sentence, Slots, WordGraph
from kws.search.word_sets import without_slots
from kws.training.tuning.voices import load_voices

Samples = NDArray[np.float32]

RATE = 16_000
# The benchmark's own levels, and the frames whose energy its mixer compares.
SNRS_DB, ENERGY_FRAME = range(6, 25, 3), 2048
ROOMS = ["kitchen", "bedroom", "living room", "bathroom", "hall", "garage", "office"]
LIGHTS = Keyword(
    "turn {state} [the] {room} (light|lights)", lists={"state": ["on", "off"], "room": ROOMS}
)
TIMER = Keyword("set [a] timer for {1..90:minutes} minutes")
TEENS_AND_TENS = {*range(13, 20), *range(30, 100, 10)}


@dataclass(frozen=True)
class Command:
    """A clean recording, and what it says."""

    samples: Samples
    slots: Slots

    @property
    def end_s(self) -> float:
        """Where the last 10 ms within 25 dB of the loudest ends."""
        energy = energies(self.samples, RATE // 100)
        return float(np.flatnonzero(energy > energy.max() * 10**-2.5)[-1] + 1) / 100


# What an engine heard: the slots of each command, and when it said so, if it listens live.
Heard = list[tuple[Slots, float | None]]
Engine = Callable[[Samples], Heard]


def energies(samples: Samples, size: int) -> Samples:
    return np.asarray(np.square(samples[: len(samples) // size * size].reshape(-1, size)).sum(1))


def mixed(speech: Samples, noise: Samples, snr_db: float, random: Generator) -> Samples:
    """As the benchmark mixes them: by the loudest frame of each."""
    noise = noise.take(random.integers(len(noise)) + np.arange(len(speech)), mode="wrap")
    ratio = energies(speech, ENERGY_FRAME).max() / energies(noise, ENERGY_FRAME).max()
    mix = speech + noise * np.sqrt(ratio / 10 ** (snr_db / 10))
    return np.asarray(mix / (2 * np.abs(mix).max()), np.float32)


def coffee_grammar(clone: Path) -> Keyword:
    """Rhino's grammar, in which [a, b] is a choice and $list:slot is a list."""
    context = yaml.safe_load((clone / "data/rhino/coffee_maker.yaml").read_text())["context"]
    ((intent, expressions),) = context["expressions"].items()
    choices = (text.replace(", ", "|").translate(str.maketrans("[]", "()")) for text in expressions)
    sentences = [re.sub(r"\$(\w+:\w+)", r"{\1}", text) for text in choices]
    return Keyword(intent, lists=context["slots"], data=[{"sentences": sentences}])


def coffee_orders(clone: Path, every: int) -> list[Command]:
    labels = json.loads((clone / "data/label/label.json").read_text())
    return [
        Command(
            read_mono(path, RATE),
            {name: value.strip() for name, value in labels[path.name]["slots"].items()},
        )
        for path in audio_files(clone / "data/speech/clean")[::every]
    ]


def synthesized(sentences: Sequence[Sentence], count: int) -> list[Command]:
    """Sentences at random, with the voices taking turns."""
    voices, random, commands = load_voices(None), np.random.default_rng(0), []
    for turn in range(count):
        sentence = sentences[random.integers(len(sentences))]
        phones = [word.pronunciations[0] for word in sentence.words]
        samples = voices[turn % len(voices)].say(phones, 0, random, RATE) / np.float32(32768)
        commands.append(Command(np.pad(samples, RATE), sentence.slots))
    return commands


def kws_engine(spotter: Spotter) -> Engine:
    return lambda samples: [(d.slots, d.time) for d in spotter.process(samples) + spotter.flush()]


def pocketsphinx_engine(graph: WordGraph) -> Engine:
    """Its default US English model, given the same graph and each recording whole."""
    from pocketsphinx import Decoder

    # Its second pass, `bestpath`, gets far fewer orders right than its first.
    decoder, words = Decoder(lm=None, loglevel="FATAL", bestpath=False), without_slots(graph)
    for word in {arc.word for arc in words.arcs if arc.word}:
        if not decoder.lookup_word(word.text):
            decoder.add_word(word.text, " ".join(map(unit_name, word.pronunciations[0])))
    arcs = [(a.source, a.target, 1.0, *([a.word.text] if a.word else [])) for a in words.arcs]
    decoder.add_fsg("commands", decoder.create_fsg("commands", 0, words.final, arcs))
    decoder.activate_search("commands")

    def paths(node: int, said: list[str]) -> Iterator[list[Arc]]:
        if node == graph.final and not said:
            yield []
        for arc in graph.leaving[node]:
            if not arc.word or [arc.word.text] == said[:1]:
                yield from ([arc, *rest] for rest in paths(arc.target, said[bool(arc.word) :]))

    def hear(samples: Samples) -> Heard:
        decoder.start_utt()
        decoder.process_raw((samples * 32767).astype(np.int16).tobytes(), full_utt=True)
        decoder.end_utt()
        said = decoder.hyp().hypstr.split() if decoder.hyp() else []
        path = next(paths(0, said), None)
        return [(Sentence.along(path).slots, None)] if path else []

    return hear


def trials(
    commands: Sequence[Command], noises: Sequence[Samples], takes: int
) -> Iterator[tuple[Command, int, Samples]]:
    """Each command in `takes` pairs of noise and level, taken in turn so that all count alike."""
    conditions, random = list(product(noises, SNRS_DB)), np.random.default_rng(0)
    takes = min(takes, len(conditions))
    for turn in range(len(commands) * takes):
        command, (noise, snr_db) = commands[turn // takes], conditions[turn % len(conditions)]
        yield command, snr_db, mixed(command.samples, noise, snr_db, random)


def print_accuracy(
    name: str, engine: Engine, tried: Iterable[tuple[Command, int, Samples]]
) -> None:
    """Right is one detection with just the label's slots. Wrong is any detection with others."""
    rows, delays = [], []
    for command, snr_db, samples in tried:
        heard = engine(samples)
        right = [slots for slots, _ in heard] == [command.slots]
        rows.append((snr_db, right, any(slots != command.slots for slots, _ in heard)))
        delays += [at - command.end_s for _, at in heard if right and at is not None]
    levels, rights, wrongs = np.array(rows).T
    by_level = " / ".join(f"{100 * rights[levels == db].mean():.0f}" for db in np.unique(levels))
    delay = f"{np.median(delays):.2f}" if delays else ""
    shares = (f"{100 * column.mean():.1f}" for column in (rights, wrongs))
    print_row(name, len(rows), *shares, by_level, delay)


def print_costs(make: Callable[..., Spotter], grammar: Keyword, speech: Path | None) -> None:
    """CPU time, and false alarms in other speech. The first row's load includes the model's."""
    print_heading("Listening for", "load s", "CPU ms a second", "false alarms", "in hours")
    for keyword in (Keyword("hey computer"), grammar, LIGHTS, TIMER):
        began = time.process_time()
        spotter = make([keyword])
        load_s, cpu_s, seconds, alarms = time.process_time() - began, 0.0, 0.0, 0
        for samples in (read_mono(path, RATE) for path in (audio_files(speech) if speech else ())):
            began = time.process_time()
            alarms += len(spotter.process(samples))
            cpu_s, seconds = cpu_s + time.process_time() - began, seconds + len(samples) / RATE
        costs = (f"{1000 * cpu_s / seconds:.2f}", alarms, f"{seconds / 3600:.1f}") if speech else ()
        print_row(keyword.phrase.replace("|", r"\|"), f"{load_s:.2f}", *costs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add: Callable[..., Any] = parser.add_argument
    add("clone", type=Path)
    add("--model", default="default")
    add("--noise", type=Path, action="append", help="in place of the benchmark's noises")
    add("--speech", type=Path, help="a folder of other speech, for CPU time and false alarms")
    add("--every", type=int, default=1, metavar="N", help="use only each Nth order")
    add("--takes", type=int, default=14, help="pairs of noise and level for each command")
    add("--synthetic", type=int, default=150, metavar="N", help="commands for each row of voices")
    add("--no-pocketsphinx", action="store_true")
    add("--no-orders", action="store_true", help="for a model whose training held the orders")
    args = parser.parse_args()
    noises = [read_mono(p, RATE) for p in args.noise or audio_files(args.clone / "data/noise")]
    grammar = coffee_grammar(args.clone)
    make = partial(Spotter, model=args.model)
    print_costs(make, grammar, args.speech)

    columns = ("trials", "right %", "wrong %", "right % from 6 to 24 dB", "median delay s")
    ears = {"kws": make, "kws, no second look": partial(make, second_look=False)}
    if not args.no_orders:
        orders = coffee_orders(args.clone, args.every)
        print_heading("Coffee orders", *columns)
        engines = {name: kws_engine(ear([grammar])) for name, ear in ears.items()}
        if not args.no_pocketsphinx:
            engines["PocketSphinx"] = pocketsphinx_engine(grammar.graph())
        for name, engine in engines.items():
            print_accuracy(name, engine, trials(orders, noises, args.takes))

    timers = TIMER.sentences()
    close = [sentence for sentence in timers if sentence.slots["minutes"] in TEENS_AND_TENS]
    scripts = {"lights": LIGHTS.sentences(), "timer": timers, "timer, -teen and -ty": close}
    print_heading("Synthetic voices", *columns)
    for script, sentences in scripts.items() if args.synthetic else ():
        commands = synthesized(sentences, args.synthetic)
        for name, ear in ears.items():
            engine = kws_engine(ear([LIGHTS, TIMER]))
            print_accuracy(f"{script}: {name}", engine, trials(commands, noises, args.takes))


if __name__ == "__main__":
    main()
