import io
import json
import zipfile

import flatbuffers
import numpy as np
import pytest

from circlet.errors import ModelError
from circlet.model import load_model
from circlet.model.annotations import Annotation, read_annotations
from model_builder import ModelBuilder
from run_samples import save, save_picture, save_wav


def pack(builder, value):
    """A table is a dict by slot. An int takes 32 bits, which also serves for a byte."""
    if isinstance(value, str):
        return builder.CreateString(value)
    if isinstance(value, np.ndarray):
        return builder.CreateNumpyVector(value)
    if isinstance(value, list):
        offsets = [pack(builder, item) for item in value]
        builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()
    offsets = {slot: pack(builder, item) for slot, item in value.items() if type(item) is not int}
    builder.StartObject(8)
    for slot, item in value.items():
        prepend = (
            builder.PrependUOffsetTRelativeSlot if slot in offsets else builder.PrependInt32Slot
        )
        prepend(slot, offsets.get(slot, item), 0)
    return builder.EndObject()


def metadata(input=(), output=()):
    builder = flatbuffers.Builder()
    builder.Finish(pack(builder, {3: [{2: [dict(input)], 3: [dict(output)]}]}), b"M001")
    return bytes(builder.Output())


def normalized(mean, deviation):
    return {4: [{0: 3, 1: {}}, {0: 1, 1: {0: np.float32(mean), 1: np.float32(deviation)}}]}


LABELLED = {6: [{0: "notes.txt", 2: 1}, {0: "en.txt", 2: 2}, {0: "de.txt", 2: 2}]}


def save_model(described, shape, files=(), **details):
    graph = ModelBuilder()
    graph.outputs(graph.input(shape, **details))
    graph.metadata("TFLITE_METADATA", described)
    with zipfile.ZipFile(content := io.BytesIO(graph.build()), "a") as archive:
        for name, text in dict(files).items():
            archive.writestr(name, text)
    return save("model.tflite", content.getvalue())


def test_normalisation_yields_to_options(values):
    model = save_model(metadata(normalized([10, 1, 5], [2])), [2, 2, 3])
    picture = save_picture([[[0, 51, 255]]])
    assert values(model, picture)[0][0][0] == [-5, 25, 125]
    assert values(model, picture, "--range", "0,5")[0][0][0] == [0, 1, 5]


def test_normalisation_comes_before_plain_quantisation(values):
    model = save_model(metadata(normalized([0], [2])), [2, 2, 1], type="uint8", scale=1)
    assert values(model, save_picture([[200]]))[0][0][0] == [100]


@pytest.mark.parametrize("details", [{}, {"scale": 2 / 255, "zero_point": 127}])
def test_pixels_stay_as_they_are_where_the_metadata_means_that(cli, details):
    model = save_model(metadata(normalized([127.5], [127.5])), [2, 256, 1], type="uint8", **details)
    cli("run", model, save_picture([range(256)]), "--output-prefix", "out")
    assert np.fromfile("out0", np.uint8).tolist() == 2 * list(range(256))


def test_labels(cli):
    files = {"en.txt": "\ufeff1 star\r\n\r\n3 stars\r\n", "de.txt": "a\nb\nc"}
    model = save_model(metadata(output=LABELLED), [1, 3], files)
    assert cli("run", model, "0,0,1", "--top", 1).stdout.endswith("3 stars (class 2)\n")
    given = cli("run", model, "0,0,1", "--top", 1, "--labels", save("x.txt", "x\ny\nz"))
    assert given.stdout.endswith("z (class 2)\n")


def test_labels_are_never_read_from_disk(cli):
    save("en.txt", "a\nb\nc")
    result = cli("run", save_model(metadata(output=LABELLED), [3]), "0,0,1")
    assert "has no file 'en.txt'" in result.stderr
    assert result.stdout.endswith("[0., 0., 1.]\n")


def test_sample_rate(values, error):
    model = save_model(metadata({3: {0: 4, 1: {0: 8000, 1: 1}}}), [2])
    assert values(model, save_wav([0, 0.5], rate=8000)) == [[0, 0.5]]
    assert len(values(model, save_wav([0] * 12, rate=48000))[0]) == 2
    assert values(model, save_wav([0, 0.5], rate=48000), "--rate", 48000) == [[0, 0.5]]


def test_no_default_stands_in_for_damaged_metadata(values, error):
    damaged = metadata(normalized([0], [2]))[:30]
    arguments = save_model(damaged, [2, 2, 1], type="uint8", scale=1), save_picture([[200]])
    assert "metadata is damaged: give --range" in error(*arguments)
    assert values(*arguments, "--mean", 0, "--std", 2)[0][0][0] == [100]
    arguments = save_model(damaged, [2]), save_wav([0, 0.5])
    assert "metadata is damaged: give --rate" in error(*arguments)
    assert values(*arguments, "--rate", 16000) == [[0, 0.5]]


def test_damaged_metadata_is_reported_and_ignored(cli, error):
    model = save_model(metadata(normalized([1], [2]))[:30], [2, 2, 1])
    assert "metadata is ignored" in cli("run", model, "1,2,3,4").stderr
    assert "give --range" in error(model, save_picture([[0]]))
    assert "no deviation of 0" in error(
        save_model(metadata(normalized([1], [0])), [2, 2, 1]), "x.png"
    )


def test_any_damage_is_a_model_error(cli):
    whole, generator, refused = (
        metadata(normalized([1], [2]), LABELLED),
        np.random.default_rng(0),
        0,
    )
    for _ in range(200):
        damaged = bytearray(whole)
        damaged[generator.integers(len(whole))] = generator.integers(256)
        try:
            read_annotations(load_model(save_model(bytes(damaged), [1])))
        except ModelError:
            refused += 1
    assert 0 < refused < 200


def test_published_models(cli, shared):
    folder = shared / "cases" / "wild"
    yamnet = load_model(folder / "yamnet/model.tflite")
    assert read_annotations(yamnet)[0] == Annotation(sample_rate=16000, channels=1)
    files = folder / "mobilenet_v1_025_128_uint8/model.tflite", shared / "media/cat.png"
    assert (
        "cat" in json.loads(cli("run", *files, "--json").stdout)["outputs"][0]["top"][0][0]["label"]
    )
