"""The front end as ONNX nodes.

ONNX Runtime's DFT is slow and a full DFT matrix would not fit in cache, so the transform is two
small matrix products (Cooley-Tukey). Large tables are given as formulas, which ONNX Runtime
folds into constants when it loads the file.
"""

import numpy as np

from kws.errors import KwsError
from kws.front_end import FrontEnd
from kws_export.graph import Graph, Value

# Sample n = columns * n1 + n2 and bin k = k1 + ROWS * k2. A real signal needs k1 <= ROWS / 2.
ROWS = 32
KEPT = ROWS // 2 + 1


def add_front_end(graph: Graph, front_end: FrontEnd) -> Value:
    """Declare the samples and the front end's state, and return features [1, features]."""
    step, overlap = front_end.step_samples, front_end.overlap_samples
    frames, window = front_end.frames_per_step, front_end.window_samples
    columns = window // ROWS
    if window % ROWS or front_end.hop_samples % columns or not 0 < overlap <= step:
        raise KwsError(
            f"a window of {window} and a hop of {front_end.hop_samples} cannot be exported: "
            f"the window must be a multiple of {ROWS}, and the hop a multiple of window / {ROWS}"
        )
    samples = graph.input("samples", [step])
    audio = graph.input("tail", [overlap]).apply("Concat", samples, axis=0)
    graph.output("next_tail", samples.apply("Slice", [step - overlap], [step]), [overlap])

    rows = np.arange(frames)[:, None] * front_end.hop_samples // columns + np.arange(ROWS)
    windowed = audio.reshape(-1, columns).apply("Gather", rows)
    windowed *= front_end.window().reshape(ROWS, columns)
    first = np.exp(-2j * np.pi * np.outer(range(KEPT), range(ROWS)) / ROWS)
    partial = graph.constant(np.stack([first.real, first.imag], 1).reshape(-1, ROWS)) @ windowed
    partial = partial.reshape(frames, KEPT, 2 * columns).apply("Transpose", perm=[1, 0, 2])
    spectra = partial @ _second_stage(graph, window)
    squares = (spectra * spectra).apply("Transpose", perm=[1, 0, 2]).reshape(frames, -1)
    mel = (squares @ _filters(graph, front_end)).reshape(1, -1)

    # The state leaves out the constant part of the level, so that it can start from zero.
    rate = front_end.level_rate
    mean = np.full((front_end.features, 1), rate / front_end.features)
    level = mel.apply("Gemm", mean, graph.input("level", [1, 1]), beta=1 - rate)
    features = (mel / (level + front_end.quietest_level) + front_end.floor).apply("Log")
    graph.output("next_level", level, [1, 1])
    return features


def _second_stage(graph: Graph, window: int) -> Value:
    """[k1, (part, n2), (part, k2)]: complex multiplication by exp(-2 pi i k n2 / window)."""
    n2 = np.tile(np.arange(window // ROWS), 2)
    imaginary = np.repeat([0, 1], window // ROWS)
    bins = np.arange(KEPT)[:, None, None] + ROWS * n2
    quarter_turns = graph.constant(imaginary[None, :] + 4) - imaginary[:, None]
    phase = graph.constant(bins) * n2[:, None] + quarter_turns * (window // 4)
    return (phase.apply("Mod", window).apply("Cast", to=1) * (2 * np.pi / window)).apply("Cos")


def _filters(graph: Graph, front_end: FrontEnd) -> Value:
    """The mel filters, with a row for the square of each part of each computed bin."""
    window = front_end.window_samples
    bins = np.arange(KEPT)[:, None] + ROWS * np.tile(np.arange(window // ROWS), 2)
    mirrored = bins > window // 2
    # The first and last rows hold each of their bins twice, once mirrored.
    once = ~(mirrored & (bins % (ROWS // 2) == 0))
    weights = front_end.filters()[np.where(mirrored, window - bins, bins)] * once[..., None]
    places = np.flatnonzero(weights).astype(np.int32)
    zeros = graph.node("ConstantOfShape", [[weights.size]])[0]
    return zeros.apply("ScatterElements", places, weights.flat[places]).reshape(-1, front_end.bands)
