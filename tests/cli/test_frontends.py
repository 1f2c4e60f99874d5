import json
import tracemalloc

import numpy as np
import pytest

from job_samples import save_sound, save_speech
from run_samples import save_echo

LABELS = "--labels", "words.txt"


def test_the_features_of_each_frame_fill_the_input(values):
    frontend = save_speech()
    sound = save_sound("x.wav", (0.5, 0.5), (-0.25, 0.5))
    samples = np.repeat([0.5, -0.25], 8000)
    levels = np.array([samples[start : start + 480].mean() for start in range(0, 49 * 320, 320)])
    [features] = values(save_echo([49, 2]), sound, *frontend)
    np.testing.assert_allclose(features, np.outer(levels, [1, -1]), 1e-5, 1e-6)


def test_a_folder_of_clips_of_which_some_are_short(cli):
    frontend = save_speech()
    save_sound("clips/yes/a.wav", (0.5, 1))
    save_sound("clips/yes/b.wav", (-0.5, 0.7), rate=44100)
    save_sound("clips/no/a.wav", (-0.5, 0.4))
    result = cli("eval", "words.tflite", "clips", *frontend, *LABELS, "--rate", 16000, "--json")
    assert json.loads(result.stdout)["accuracy"]["confusion"] == [[1, 1], [0, 1]]


def test_padding_is_silence_and_has_a_bound(values, error):
    model = save_echo([1, 16])
    assert values(model, save_sound("x.wav", (0.5, 6 / 16000))) == [[[0.5] * 6 + [0] * 10]]
    assert "too short to be padded" in error(model, save_sound("x.wav", (0.5, 5 / 16000)))


def test_refusals(error):
    frontend, sound = save_speech(), save_sound("x.wav", (0, 2))
    assert "--stream" in error("words.tflite", sound, *frontend)
    assert "with --frontend-hop" in error("words.tflite", sound, *frontend[:2])
    assert "do not make up input" in error(save_echo([1, 3]), sound, *frontend)
    assert "goes with --frontend" in error("words.tflite", sound, *frontend[2:], status=2)
    save_sound("clips/a.wav", (0, 2))
    assert "give --stream" in error(
        "words.tflite", "clips", *frontend, "--hop", 1, "--threshold", 1
    )


def test_events_have_the_times_of_their_windows(cli):
    """A window lasts 0.99 s, and needs 0.9 of it in the word."""
    sound = save_sound("x.wav", (0, 2), (1, 1.5), (0, 6.5), (-1, 1), (0, 2), (1, 1), (0, 1))
    arguments = "words.tflite", sound, *save_speech(), *LABELS, "--stream", "--hop", 1
    events = json.loads(cli("run", *arguments, "--threshold", 0.9, "--json").stdout)["events"]
    assert [event["label"] for event in events] == ["yes", "no", "yes"]
    spans = [(event["start"], event["end"], event["score"]) for event in events]
    np.testing.assert_allclose(spans, [(1.9, 3.6, 1), (9.9, 11.1, 1), (12.9, 14.1, 1)], atol=0.021)
    assert cli("run", *arguments, "--threshold", 2).stdout == "nothing reaches the threshold\n"


def test_events_of_one_score_count_in_rows(cli):
    result = cli("run", save_echo([1]), "0,0.7,0.9,0,0.6", "--stream", "--threshold", 0.5)
    assert result.stdout == "rows 1 to 2  0.9000  x\nrows 4 to 4  0.6000  x\n"


def test_a_recording_is_never_held_whole(cli):
    arguments = "words.tflite", "x.wav", *save_speech(), *LABELS, "--stream", "--threshold", 1
    save_sound("x.wav", (0, 1))
    cli("run", *arguments)
    save_sound("x.wav", (0, 240))
    tracemalloc.start()
    try:
        cli("run", *arguments)
        assert tracemalloc.get_traced_memory()[1] < 240 * 16000 * 2
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("kind", ["int8", "float"])
def test_micro_speech(cli, shared, kind):
    examples = shared / "cases" / "tflm-examples"
    result = cli(
        *("run", examples / "micro_speech/model.tflite", shared / "media/yes_1000ms.wav"),
        *("--frontend", examples / f"audio_preprocessor_{kind}/model.tflite"),
        *("--frontend-hop", 320, "--json"),
    )
    assert json.loads(result.stdout)["outputs"][0]["values"][0][2] > 0.9
