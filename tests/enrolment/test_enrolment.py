from dataclasses import replace

import numpy as np
import pytest
import soundfile
from running import clearest, heard, json_lines, kws, speech

from kws import Keyword, KwsError, Spotter, enroll
from kws.clip_scores import log_probabilities
from kws.keyword_list import distinct


def share_heard(keywords, paths, **settings):
    counts = [len(heard(soundfile.read(path)[0], keywords, **settings)) for path in paths]
    assert max(counts) <= 1
    return np.mean(counts)


def test_a_keyword_without_text_is_heard_from_other_people_and_by_another_model(recordings):
    keyword = enroll("名前", recordings["jarvis"][:5])
    assert share_heard([keyword], recordings["jarvis"][5:45]) > 0.6
    assert share_heard([keyword], recordings["jarvis"][5:45], model="tiny") > 0.4
    assert share_heard([keyword], recordings["alexa"][:40]) == 0


def test_recordings_correct_a_misleading_spelling(recordings):
    arrays = [soundfile.read(path, dtype="int16")[0] for path in recordings["jarvis"][:5]]
    keyword = enroll("j", arrays, text="harveys")
    assert keyword.spoken[0] == "harveys"
    others = recordings["jarvis"][5:45]
    assert share_heard([keyword], others) > share_heard(["harveys"], others)


def test_two_people_s_files_for_one_keyword_fire_once(recordings, tmp_path):
    clear = clearest(recordings["computer"], "computer", 7)
    for name, files in {"ann": clear[1:4], "bo": clear[4:]}.items():
        assert kws("enroll", "ship", *files, "-o", tmp_path / f"{name}.json").returncode == 0
        assert (tmp_path / f"{name}.json").stat().st_size < 2500
    both = ["--keywords", tmp_path / "ann.json", "--keywords", tmp_path / "bo.json"]
    assert [d["keyword"] for d in json_lines(kws("detect", clear[0], *both, "--json").stdout)] == [
        "ship"
    ]


def test_bad_recordings_are_named(recordings, caplog):
    good = clearest(recordings["jarvis"], "jarvis", 4)
    with pytest.raises(KwsError, match="recording 2: is silent"):
        enroll("j", [good[0], np.zeros(16_000), good[1]])
    samples = soundfile.read(good[0])[0]
    enroll("j", [*good, recordings["computer"][0], (30 * samples / samples.max()).clip(-1, 1)])
    assert f"{recordings['computer'][0]}: does not sound like the others" in caplog.text
    assert "recording 6: is clipped" in caplog.text


def test_a_choice_of_phones_is_as_likely_as_its_ways_together():
    spotter = Spotter([f"/K AH M P Y UW {t} ER/" for t in ("T", "D", "t|d")])
    t, d, either = log_probabilities(spotter, spotter.scores(speech())).T
    assert either[either > -25] == pytest.approx(np.logaddexp(t, d)[either > -25], abs=0.01)
    assert either.max() > -15
    t, d, either = map(spotter.model.description.calibration.predict, spotter.phrases.features)
    assert either == pytest.approx(np.logaddexp(t, d))


def test_a_saved_keyword_loads_whole(tmp_path):
    keyword = Keyword('¡"ey"!', 2.0, ("hey", "/EY/"))
    keyword.save(tmp_path / "k.json")
    assert Keyword.load(tmp_path / "k.json") == keyword


# Where the example clip says "hey computer", and then "lights on".
WAKE, LIGHTS = slice(25_600), slice(28_800, 52_000)


def test_a_profile_raises_its_own_phrase_and_lowers_another(tmp_path):
    enroll("wake", [speech()[WAKE]] * 3).save(tmp_path / "k.json")
    wake, lights = Keyword.load(tmp_path / "k.json"), enroll("wake", [speech()[LIGHTS]] * 3)

    def score(keyword):
        return max((d["score"] for d in heard(speech()[WAKE], [keyword])), default=0)

    assert score(wake) > 0.8 > score(replace(wake, profiles=lights.profiles))
    (both,) = distinct([lights, wake])
    assert both.profiles == lights.profiles + wake.profiles
    assert score(both) == pytest.approx(score(wake))


def test_a_profile_does_not_count_against_the_typed_phrase():
    other = enroll("other", [speech()[LIGHTS]] * 3).profiles
    assert heard(speech(), [Keyword("hey computer", profiles=other)]) == heard(speech())


def test_there_is_no_profile_without_the_second_look():
    assert not enroll("wake", [speech()[WAKE]], second_look=False).profiles


@pytest.mark.parametrize("profile", ["", "not base64", "AAAA" * 100, "////" * 7, "////" * 2000, 7])
def test_a_damaged_profile_is_refused(profile):
    with pytest.raises(KwsError, match="profile is damaged"):
        Keyword("k", profiles=(profile,))


def test_a_sound_too_short_to_be_a_keyword_is_warned_of(caplog):
    time = np.arange(6000) / 16_000
    hum = sum(np.sin(2 * np.pi * 120 * k * time) / k**2 for k in range(1, 20)) * np.hanning(6000)
    enroll("hum", [np.pad(hum / 4, 8000)] * 3)
    assert '"hum": is so short' in caplog.text
