import struct
from pathlib import Path

import numpy as np
import pytest
import soundfile

from circlet import InputError, Interpreter
from circlet.data.formats.sound import read_wav
from circlet.data.options import InputOptions
from circlet.workbench import run_files
from run_samples import save, save_array, save_echo, save_wav


def tone(pitch, rate, seconds=0.1):
    return np.sin(2 * np.pi * pitch * np.arange(round(rate * seconds)) / rate) / 4


def save_floats(samples, rate=16000, **details):
    soundfile.write("x.wav", np.array(samples, float), rate, "FLOAT", **details)
    return "x.wav"


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_widths(values, width):
    sound = save_wav([-1, 0, 0.5], width)
    assert values(save_echo([1, 3]), sound) == [[[-1, 0, 0.5]]]
    assert values(save_echo([3], "int16"), sound) == [[-32768, 0, 16384]]
    assert values(save_echo([3], "int8", scale=1 / 128), sound) == [[-1, 0, 0.5]]


@pytest.mark.parametrize("format", ["WAV", "WAVEX", "RF64"])
def test_floats(values, format):
    assert values(save_echo([2]), save_floats([0.25, -1.5], format=format)) == [[0.25, -1.5]]


def test_damaged_files(error):
    content = Path(save_floats([0.25, -1])).read_bytes()
    assert "cut short" in error(save_echo([1]), save("x.wav", content[:-4]))
    assert "cannot read it as a WAV file" in error("echo.tflite", save("x.wav", "text" * 9))
    soundfile.write("x.wav", [0.0], 16000, format="FLAC")
    assert "it is FLAC" in error("echo.tflite", "x.wav")
    assert "no sound in it" in error("echo.tflite", save_floats([]))


@pytest.mark.parametrize("size", [0x7FFFEFFF, 0x7FFFF000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF])
def test_a_file_from_a_pipe_has_no_true_length(values, size):
    content = bytearray(Path(save_wav([-1, 0.5], width=3)).read_bytes())
    content[4:8], content[40:44] = (struct.pack("<I", min(n, 2**32 - 1)) for n in (size + 36, size))
    assert values(save_echo([2]), save("x.wav", content)) == [[-1, 0.5]]


@pytest.mark.parametrize("type", ["float32", "int16"])
@pytest.mark.parametrize("sample", [np.nan, np.inf, -np.inf, 12345])
def test_samples_that_are_no_sound(error, type, sample):
    message = error(save_echo([2], type), save_floats([0, sample]))
    assert f"its samples reach {abs(sample)}, expected sound from -1 to 1" in message


def test_full_scale_fits_an_integer_input(values):
    sound = save_floats([-1.1, 1, 1.1])
    assert values(save_echo([3], "int16"), sound) == [[-32768, 32767, 32767]]
    assert values(save_echo([3], "int8"), sound, "--range", "-128,128") == [[-128, 127, 127]]


def test_channels(values, error):
    stereo = [[0.5, 0], [-1, 0.5], [0, 0]]
    assert values(save_echo([1, 3, 2]), save_wav(stereo)) == [[stereo]]
    assert values(save_echo([1, 3]), "x.wav") == [[[0.25, -0.25, 0]]]
    assert "1 channels, expected 2" in error(save_echo([1, 3, 2]), save_wav([0] * 6))


def test_sound_is_no_spectrogram(error):
    assert "takes features" in error(save_echo([1, 4, 3, 1]), save_wav([0] * 24), "--stream")


def test_the_scale_is_never_guessed(values, error):
    arguments = save_echo([3], "int8", scale=256), save_wav([-1, 0, 0.5])
    assert "--range" in error(*arguments)
    assert values(*arguments, "--range", "-32768,32768") == [[-32768, 0, 16384]]


@pytest.mark.parametrize(("own", "wanted"), [(44100, 16000), (8000, 16000), (48000, 22050)])
def test_resampling_keeps_the_pitch_and_folds_nothing_back(values, monkeypatch, own, wanted):
    monkeypatch.setattr("circlet.data.formats.sound._BLOCK_SAMPLES", 300)
    too_high = tone(0.7 * wanted, own) if own > wanted else 0
    sound = save_floats(tone(440, own) + too_high, own)
    [result] = values(save_echo([wanted // 10]), sound, "--rate", wanted)
    np.testing.assert_allclose(result[200:-200], tone(440, wanted)[200:-200], atol=1e-4)


@pytest.mark.parametrize(
    "arguments",
    [
        ["run", "echo.tflite", "data/0/x.wav"],
        ["record", "echo.tflite", "data/0/x.wav", "-o", "case"],
        ["bench", "echo.tflite", "data/0/x.wav", "--seconds", 0.01],
        ["eval", "echo.tflite", "data", "--labels", "labels.txt"],
        ["diff", "echo.tflite", "echo.tflite", "data"],
    ],
)
def test_every_command_asks_about_another_rate(cli, arguments):
    save_echo([1, 4]), save("labels.txt", "a\nb\nc\nd")
    Path("data/0").mkdir(parents=True)
    Path(save_wav([0] * 12, rate=48000)).rename("data/0/x.wav")
    message = cli(*arguments, status=1).stderr
    assert "48000 Hz" in message and "--rate" in message
    cli(*arguments, "--rate", 16000)


def test_the_rate_from_python(cli):
    net, sound = Interpreter(save_echo([2])), save_wav([0, 0.5], rate=8000)
    assert run_files(net, [sound], InputOptions(rate=8000))[0].values.tolist() == [0, 0.5]
    with pytest.raises(InputError, match="8000 Hz"):
        run_files(net, [sound])
    with pytest.raises(InputError, match=r"rate is .*, expected"):
        InputOptions(rate="16k")


def test_a_rate_needs_sound(cli, error):
    model, array = save_echo([1, 2, 2, 1]), save_array(np.zeros((1, 2, 2, 1)))
    assert "--rate is for .wav files" in error(model, array, "--rate", 8000)
    assert "--rate is for" in cli("eval", model, array, "--rate", 8000, status=1).stderr


def test_a_slow_rate_does_not_fill_the_memory(error):
    sound = save_floats(np.zeros(100), rate=1)
    assert "1 Hz, too low to resample" in error(save_echo([4]), sound, "--rate", 16000)


def test_the_length_after_resampling_is_known_beforehand(cli):
    generator = np.random.default_rng(0)
    for own in (8000, 11025, 22050, 32000, 44100, 48000):
        for length in generator.integers(1, 3000, 12).tolist():
            sound = read_wav(Path(save_floats(np.zeros(length), own)))
            assert sound.length(16000) == sum(map(len, sound.blocks(16000)))
