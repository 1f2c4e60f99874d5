import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from circlet import Interpreter
from circlet.workbench import Stream, run_files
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


def test_a_forgotten_front_end_is_named(error):
    sound = save_sound("x.wav", (0, 1))
    assert "--frontend" in error(save_echo([1, 49, 10]), sound)
    assert "--frontend" in error(save_echo([1, 1960]), sound)
    assert "--frontend" in error(save_echo([1, 1960], "int8", scale=0.1), sound, "--stream")


def test_a_hop_in_samples_would_pass_over_the_words(error):
    arguments = "words.tflite", save_sound("x.wav", (0, 2), (1, 1), (0, 5)), *save_speech()
    assert "give 1 to 49" in error(
        *arguments, *LABELS, "--stream", "--hop", 320, "--threshold", 0.9
    )


def test_stored_scores_need_a_stored_threshold(cli, error):
    save_speech()
    model = save_echo([1, 2], "int8", scale=0.01)
    arguments = model, "2,0,100,0", *LABELS, "--stream", "--raw", "--threshold"
    assert "give a whole number" in error(*arguments, 0.8)
    assert cli("run", *arguments, 80).stdout == "rows 2 to 3  100  yes\n"


def test_the_results_of_a_stream_are_held_once(cli):
    net, count = Interpreter(save_echo([1, 4000])), 500
    sound = save_sound("x.wav", (0.5, (4000 + count - 1) / 16000))
    run_files(net, [sound], stream=Stream())
    tracemalloc.start()
    try:
        [output] = run_files(net, [sound], stream=Stream(hop=1))
        assert tracemalloc.get_traced_memory()[1] < 1.7 * output.values.nbytes
    finally:
        tracemalloc.stop()
    assert output.values.shape == (count, 1, 4000) and (output.values == 0.5).all()


def test_calibration_does_not_replace_the_front_end(cli):
    arguments = "words.tflite", save_sound("x.wav", (0.5, 1)), *save_speech()
    before = Path("features.tflite").read_bytes()
    assert "would replace" in cli("calibrate", *arguments, "-o", "features.tflite", status=1).stderr
    assert Path("features.tflite").read_bytes() == before
