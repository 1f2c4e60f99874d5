"""Real values in the wrong units are refused, and outliers are clamped and counted."""

import numpy as np
import pytest

from circlet import InputError, Interpreter
from circlet.workbench import diff_models, evaluate, run_files
from circlet.workbench.stream import Stream
from model_builder import ModelBuilder
from quality_samples import FLOAT, INT8, echo, held_out, save

PIXELS = np.arange(256.0).reshape(1, 16, 16, 1)


def unit_echo(shape):
    """It holds -1 to 127/128."""
    return echo(shape, "int8", scale=1 / 128)


@pytest.mark.parametrize("dtype", ["uint8", "float32", "int64"])
def test_pixels_are_refused_with_the_range_and_the_way_out(dtype):
    message = r"from -1 to 0\.9922, but 254 of the 256 .* from 0 to 255\. .* use run\(\)"
    with pytest.raises(InputError, match=message):
        unit_echo(PIXELS.shape).predict(PIXELS.astype(dtype))


@pytest.mark.filterwarnings("error")
def test_the_largest_scales_do_not_overflow():
    net = echo([2], "int8", scale=[3e38, 1], zero_point=[0, 0])
    assert net.predict(np.float32([3e38, 128]))[0].tolist() == [np.float32(3e38), 127]


def test_a_signature_refuses_too():
    graph = ModelBuilder()
    graph.outputs(x := graph.input([2], "int8", scale=0.5))
    graph.signature("same", {"x": x}, {"y": x})
    with pytest.raises(InputError, match=r"from -64 to 63\.5, but 2 of the 2"):
        Interpreter(graph.build()).signatures["same"].predict(x=[500, -200])


def test_a_black_background_hides_nothing():
    net = Interpreter(INT8)
    for picture in held_out()[0]:
        with pytest.raises(InputError, match="from 0 to 1, but"):
            net.predict(picture[np.newaxis])


@pytest.mark.parametrize(
    "real",
    [np.full(100, 1.75), [1e9] * 3 + [0] * 97, [-50] * 40 + [0.5] * 60],
    ids=["all a little outside", "a few spikes in silence", "a minority"],
)
def test_outliers_clamp(real):
    [result] = unit_echo([100]).predict(real)
    assert result.tolist() == np.clip(real, -1, 127 / 128).tolist()


def test_each_channel_has_its_own_range():
    net = echo([1, 3], "int8", scale=[100.0, 100.0, 0.01], axis=1)
    assert net.predict([[1000, 2000, 0]])[0].tolist() == [[1000, 2000, 0]]
    with pytest.raises(InputError, match="2 of the 3"):
        net.predict([[1e6, 0, 1000]])


def test_fractions_for_an_input_of_whole_pixels():
    net = echo(PIXELS.shape, "int8", scale=1.0, zero_point=-128)
    with pytest.raises(InputError, match=r"from 0 to 255, but .* look like pixels scaled to 1"):
        net.predict(PIXELS / 255)
    for fine in (PIXELS, PIXELS % 2, 0 * PIXELS):
        assert net.predict(fine)[0].tolist() == fine.tolist()


@pytest.mark.parametrize("stream", [None, Stream()])
@pytest.mark.parametrize("scale", [1 / 128, [1 / 128] * 3])
def test_files_and_streams(stream, scale, caplog):
    net, frames = echo([1, 3], "int8", scale=scale, axis=1), 4 if stream else 1
    with pytest.raises(InputError, match=f"{2 * frames} of the {3 * frames} given lie far"):
        run_files(net, [",".join(["9,0.5,-9"] * frames)], stream=stream)
    [output] = run_files(net, [",".join(["0,0.5,-9"] * frames)], stream=stream)
    assert output.values.ravel().tolist() == [0, 0.5, -1] * frames
    [message] = caplog.messages
    assert message.startswith(f"{frames} of {3 * frames} values lie outside")


def test_a_number_that_would_become_infinite():
    with pytest.raises(InputError, match="is float16, which cannot hold 70000"):
        run_files(echo([1, 3], "float16"), ["1,2,70000"])


def test_a_data_set_names_the_sample_in_other_units(tmp_path):
    pixels, digits, _ = held_out()
    real = pixels / 255
    real[200] = pixels[200]
    data = save(tmp_path, x=real, y=digits)
    with pytest.raises(InputError, match=r"^sample 200: input 'image' takes real values from 0 to"):
        evaluate(Interpreter(INT8), data)
    with pytest.raises(InputError, match=r"^sample 200: input 'image' takes real values from 0 to"):
        diff_models(Interpreter(FLOAT), Interpreter(INT8), [data])


def test_small_samples_are_judged_and_counted_over_all_batches(tmp_path, caplog):
    net, x = unit_echo([1, 3]), np.full((200, 3), 0.5)
    x[[3, 70, 140, 199]] = 1000
    evaluate(net, data := save(tmp_path, x=x, y=x))
    diff_models(echo([1, 3]), net, [data])
    counts = [text for text in caplog.messages if "clamped" in text]
    assert counts == ["12 of 600 values lie outside what input 'x' can hold, and were clamped"] * 2
    x[70:] = 1000
    with pytest.raises(InputError, match="393 of the 600 given lie far outside"):
        evaluate(net, save(tmp_path, x=x, y=x))


def test_a_narrower_second_model_is_a_difference_and_no_fault(tmp_path):
    nets = echo([1, 100], "int8", scale=1.0), unit_echo([1, 100])
    assert diff_models(*nets, seed=0).worst.operator == "input"
    stored = save(tmp_path, x=np.full((2, 100), -101, "int8"))
    assert diff_models(*nets, [stored]).inputs[0].errors.mae == 100
