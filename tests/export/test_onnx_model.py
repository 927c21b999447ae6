import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from running import PHRASE, speech

from kws import Keyword, KwsError, Spotter
from kws.clip_scores import log_probabilities
from kws.model.file import Model, locate, shipped_folder
from kws.model.front_end import FrontEnd
from kws.search.lattice import BEGIN_WORD, ENTER, STAY
from kws.training.folder import load_checkpoint
from kws.training.networks.checkpoint import Checkpoint
from kws.training.networks.network import Network, event_logits
from kws.training.recipe import Architecture
from kws_export.onnx.model import build_model, export_model, loaded_model
from kws_export.onnx.parity import parity_error

SHIPPED = sorted(path.stem for path in shipped_folder().glob("*.onnx"))
STORED = Path(__file__).parents[1] / "stored"
SAMPLES = speech() / np.float32(32768)
TONE = np.sin(np.arange(16_000) ** 1.3 / 50) / 2


def untrained(cell):
    torch.manual_seed(0)
    units = Model.load().description.units
    return Checkpoint(Network(FrontEnd(), Architecture(32, 2, cell), units))


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_model_is_small_and_is_its_checkpoint(name):
    checkpoint, model = load_checkpoint(name), Model.load(name)
    assert len(model.content) <= 1_000_000
    assert Model(build_model(checkpoint), name).description == model.description
    assert parity_error(checkpoint.network, model.content, SAMPLES) < 0.04
    assert parity_error(checkpoint.network, build_model(checkpoint, int8=False), SAMPLES) < 2e-4


@pytest.mark.parametrize("cell", ["gru", "cho", "mgu", "conv", "lstm"])
def test_each_causal_cell_streams_as_it_was_trained(cell, tmp_path):
    assert export_model(untrained(cell), tmp_path / "float.onnx", int8=False).error < 1e-4
    assert export_model(untrained(cell), tmp_path / "int8.onnx").error < 0.01
    exact, rounded = (Spotter("stop", model=tmp_path / f"{n}.onnx") for n in ("float", "int8"))
    assert exact.scores(SAMPLES)[5:] == pytest.approx(rounded.scores(SAMPLES)[5:], abs=0.1)


def test_a_bidirectional_network_is_refused(tmp_path):
    with pytest.raises(KwsError, match="cannot stream"):
        export_model(untrained("bidirectional"), tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("pace_s", [0, 0.08, 0.15])
def test_stepwise_scores_are_the_phrase_s_share_of_all_paths_less_its_haste(pace_s):
    checkpoint = load_checkpoint("default")
    checkpoint.notes["calibration"]["unhurried_phone_s"] = pace_s
    spotter = Spotter("computer", model=Model(build_model(checkpoint, int8=False), "float"))
    units, costs = checkpoint.network.units, spotter.model.description.search
    ours = [units.index(unit) for unit in ["K", "AH", "M", "P", "Y", "UW", "T", "ER"]]
    entries = [BEGIN_WORD] + [ENTER] * 7
    loop, chain, expected = np.eye(len(units))[0], np.zeros((2, 8)), []
    unhurried = np.exp(-costs.haste_cost_per_s * pace_s * (8 + costs.held_phones))
    for t, frame in enumerate(np.exp(event_logits(checkpoint.network, SAMPLES).astype(float))):
        events = frame.reshape(3, -1)
        start = loop[0] + np.exp(-costs.mid_speech_cost) * loop[1:].sum()
        entering = np.c_[[start, start], chain[:, :-1]] * events[entries, ours]
        chain = chain * events[STAY, ours] + entering
        chain[1] *= np.exp(costs.haste_cost_per_s * 0.06 * (t % 2))
        loop = loop * events[STAY] + events[ENTER] + events[BEGIN_WORD]
        chain, loop = chain / loop.sum(), loop / loop.sum()
        expected.append(min(chain[0, -1], chain[1, -1] * unhurried))
    found = log_probabilities(spotter, spotter.scores(SAMPLES))[:, 0]
    likely = found > -30
    assert likely.sum() > 5
    assert found[likely] == pytest.approx(np.log(np.array(expected)[1::2][likely]), abs=0.02)


@pytest.mark.parametrize("name", SHIPPED)
def test_recurrent_weights_are_int8_and_run_on_integer_kernels(name, tmp_path):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "as_run.onnx")
    options.log_severity_level = 3
    onnxruntime.InferenceSession(locate(name, ".onnx"), options)
    for path in (locate(name, ".onnx"), tmp_path / "as_run.onnx"):
        graph = onnx.load(path).graph
        weights = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
        states = [value.name for value in graph.input if value.name.startswith("hidden_")]
        products = [n for n in graph.node if "MatMul" in n.op_type and n.input[0] in states]
        assert len(products) == len(states) > 0
        for node in products:
            assert node.op_type == "DynamicQuantizeMatMul"
            assert weights[node.input[1]].dtype == np.int8
            assert np.abs(weights[node.input[1]]).max() == 63


@pytest.mark.parametrize(("version", "phrase"), [(1, "stop"), (2, "bär"), (3, "go on")])
def test_models_and_checkpoints_of_each_format_version_still_open(version, phrase):
    expected = json.loads((STORED / f"scores-{version}.json").read_text())
    rebuilt = loaded_model(Checkpoint.load(STORED / f"checkpoint-{version}.safetensors"))
    for model in (STORED / f"model-{version}.onnx", rebuilt):
        assert Spotter(phrase, model=model).scores(TONE)[5:, 0] == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize(
    ("version", "spoken"),
    [
        (1, ("hey computer", "/HH EY/ /K AH0 M P Y UW T ER0/")),
        (2, ("ja", "/j a|ɛ/")),
        (3, ("lights (on|off)",)),
    ],
)
def test_keywords_of_each_format_version_still_open(version, spoken):
    assert Keyword.load(STORED / f"keyword-{version}.json") == Keyword("mine", 2.0, spoken)


@pytest.mark.parametrize(
    ("stored", "load", "version"),
    [
        ("model-1.onnx", lambda path: Spotter(PHRASE, model=path), b'"format_version":'),
        ("checkpoint-1.safetensors", Checkpoint.load, b'format_version\\": '),
        ("keyword-1.json", Keyword.load, b'"kws_keyword": '),
    ],
)
def test_damaged_foreign_and_newer_files_are_named(stored, load, version, tmp_path):
    content = (STORED / stored).read_bytes()
    pickled = b"cos\nsystem\n(S'touch " + bytes(tmp_path / "ran") + b"'\ntR."
    for i, (cause, broken) in enumerate(
        [
            ("damaged", b""),
            ("damaged", content[: len(content) // 2]),
            ("damaged", pickled),
            ("damaged", b"[1, 2]"),
            ("newer kws", content.replace(version + b"1", version + b"9")),
        ]
    ):
        path = tmp_path / f"{i}-{stored}"
        path.write_bytes(broken)
        with pytest.raises(KwsError, match=f"{path.name}.*{cause}"):
            load(path)
    assert not (tmp_path / "ran").exists()
