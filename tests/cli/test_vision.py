import json

import numpy as np
import pytest
from PIL import Image

from graph_samples import apply
from job_samples import (
    detector,
    save_detector,
    save_image,
    save_model,
    save_segmenter,
    save_street,
    softmax,
)
from run_samples import save, save_echo

UNIT = "--range", "0,1"
FOUND = np.array([[0, 0, 1, 1, 0, 0, 1, 1], [0, 0, 1, 2, 0, 0, 0, 0]])


@pytest.fixture
def scene(cli):
    def run(*arguments):
        [found] = json.loads(cli("run", *arguments, *UNIT, "--json").stdout)["scenes"]
        return found

    return run


@pytest.fixture
def overlap(cli):
    return lambda *given: json.loads(cli("eval", *given, *UNIT, "--json").stdout)["segmentation"]


def drawn():
    return np.asarray(Image.open("out.png"))


def test_boxes(scene, error):
    arguments = save_detector(), save_image("x.png", np.zeros((201, 401))), "--labels", "pets.txt"
    dog, cat = scene(*arguments, "--draw", "out.png")["detections"]
    edges = {"left": 0.125, "top": 0.25, "right": 0.375, "bottom": 0.75}
    assert dog == {"index": 1, "label": "dog", "score": pytest.approx(0.9)} | edges
    assert (cat["label"], cat["left"], cat["bottom"]) == ("cat", 0.5, 0.375)
    assert np.flatnonzero(drawn()[120].any(1)).tolist() == [50, 150]
    assert len(scene(*arguments, "--threshold", 0.25)["detections"]) == 3
    save("pets.txt", "cat\ndog\n")
    assert scene(*arguments)["detections"][0]["label"] == "dog"
    save("pets.txt", "cat\ndog\nbackground\n")
    assert "3 labels, but the detector has 2" in error(*arguments, *UNIT)
    assert "would replace the input" in error(*arguments, "--draw", "x.png")


def test_shares_and_a_drawn_mask(scene):
    picture = save_street("x.png", FOUND)
    found = scene(save_segmenter(), picture, "--labels", "colours.txt")["shares"]
    assert [(each["label"], 16 * each["share"]) for each in found] == [
        ("red", 10),
        ("green", 5),
        ("blue", 1),
    ]
    save_street("x.png", FOUND.repeat(50, 0).repeat(100, 1))
    scene("segmenter.tflite", picture, "--draw", "out.png")
    is_tinted = (drawn() != np.asarray(Image.open(picture))).any(2)
    assert is_tinted[40::50, 90::100].tolist() == (FOUND > 0).tolist()


@pytest.mark.parametrize("name", ["x.jpg", "x.tif", "x.png"])
def test_a_turned_photo_is_drawn_upright(scene, name):
    exif = Image.Exif()
    exif[0x0112] = 6
    scene(save_detector(), save_image(name, np.zeros((30, 50)), exif=exif), "--draw", "out.png")
    assert drawn().shape == (50, 30, 3)


def test_an_unknown_kind_is_asked_for(scene, error):
    picture = save_street("x.png", FOUND)
    for shape in ([1, 2, 8, 3], [1, 3, 2, 8]):
        arguments = save_echo(shape), picture
        assert "--kind mask" in error(*arguments, *UNIT, "--draw", "out.png")
        assert scene(*arguments, "--kind", "mask")["shares"][1] == {
            "index": 1,
            "label": "1",
            "share": 5 / 16,
        }
    model = save_model("m.tflite", [1, 2, 8, 3], lambda g, x: [softmax(g, x, [1, 2, 8, 3])])
    assert scene(model, picture)["shares"][0]["share"] == 10 / 16


def test_keypoints(scene, error):
    def save_points(points):
        def give(graph, x):
            return [apply(graph, "ABS", [graph.constant(np.float32([points]))], [1, 2, 3])]

        return save_model("m.tflite", [1, 8, 8, 3], give), picture, "--kind", "keypoints"

    picture = save_image("x.png", np.zeros((100, 200)))
    found = scene(*save_points([[0.25, 0.75, 0.5], [0.5, 0.5, 0.1]]), "--draw", "out.png")
    assert found == {"keypoints": [{"index": 0, "label": "0", "score": 0.5, "x": 0.75, "y": 0.25}]}
    assert np.argwhere(drawn().any(2)).mean(0).tolist() == [25, 150]
    assert "expected y, x and a score" in error(*save_points([[90, 9, 1]] * 2), *UNIT)


def test_pixel_accuracy_and_mean_iou(cli, overlap):
    true = FOUND.copy()
    true[0, :2], true[1, 4:] = 1, 255
    save_street("data/images/a.png", FOUND), save_street("data/images/b.bmp", FOUND)
    save_image("data/masks/a.png", true)
    palette = Image.fromarray(np.uint8(FOUND.repeat(2, 0).repeat(2, 1)))
    palette.putpalette([9, 9, 9, 200, 0, 0, 0, 200, 0])
    palette.save("data/masks/b_mask.png")
    result = overlap(save_segmenter(), "data")
    ious = [44 / 46, 25 / 27, 1]
    assert [each["iou"] for each in result["classes"]] == ious
    assert (result["pixel_accuracy"], result["mean_iou"]) == (74 / 76, sum(ious) / 3)
    assert overlap("segmenter.tflite", "data/images", "--masks", "data/masks") == result


def test_a_probability_against_white_on_black(overlap):
    save_image("data/images/a.png", [[0, 200, 200, 200, 0]] * 2)
    save_image("data/masks/a.png", [[0, 0, 255, 255, 0]] * 2)
    result = overlap(save_echo([1, 2, 5, 1]), "data")
    assert [each["iou"] for each in result["classes"]] == [2 / 3, 2 / 3]


@pytest.mark.parametrize(
    ("name", "pixels", "message"),
    [
        ("a.png", np.full((4, 4), 3), "has the value 3, expected classes from 0 to 2"),
        ("a.png", 99 * np.eye(3)[FOUND], "it is RGB"),
        ("a.jpg", FOUND, "JPEG blurs"),
        ("b.png", FOUND, "0 masks for a.png"),
    ],
)
def test_masks_in_doubt(cli, name, pixels, message):
    save_street("data/images/a.png", FOUND), save_image(f"data/masks/{name}", pixels)
    assert message in cli("eval", save_segmenter(), "data", *UNIT, status=1).stderr


def test_classes_first_behind_channels_last(scene):
    def planar(graph, x):
        return [apply(graph, "TRANSPOSE", [x, graph.constant([0, 3, 1, 2])], [1, 3, 2, 8])]

    arguments = save_model("m.tflite", [1, 2, 8, 3], planar), save_street("x.png", FOUND)
    assert [16 * each["share"] for each in scene(*arguments, "--kind", "mask")["shares"]] == [
        10,
        5,
        1,
    ]


def test_a_threshold_is_heeded_or_refused(scene, error):
    picture = save_image("x.png", [[0, 0, 0, 100], [100, 100, 100, 200]])
    arguments = save_echo([1, 2, 4, 1]), picture, "--kind", "mask"
    assert scene(*arguments)["shares"][1] == {"index": 1, "label": "1", "share": 1 / 8}
    found = scene(*arguments, "--threshold", 0.3)["shares"][0]
    assert found == {"index": 1, "label": "1", "share": 5 / 8}
    assert "takes no threshold" in error(save_segmenter(), picture, *UNIT, "--threshold", 0.3)
    assert len(scene(save_detector(), picture, "--raw", "--threshold", 0.25)["detections"]) == 3


@pytest.mark.parametrize("kind", ["mask", "keypoints"])
@pytest.mark.parametrize(("shape", "type"), [([1, 4, 3], "string"), ([1, 0, 3], "float32")])
def test_text_or_an_empty_output_is_of_no_kind(error, kind, shape, type):
    assert "but 0 are such" in error(save_echo(shape, type), "--random", "--kind", kind)


def test_a_box_of_nan_is_listed_but_not_drawn(scene):
    def detect(graph, x):
        scores = np.zeros((1, 12, 2), "f4")
        scores[0, 0, 1] = 0.9
        return detector(graph, graph.constant(scores), np.full((12, 4), np.nan, "f4"))

    model, black = save_model("m.tflite", [1, 8, 8, 3], detect), np.zeros((20, 20))
    [box] = scene(model, save_image("x.png", black), "--draw", "out.png")["detections"]
    assert box["left"] == "NaN" and not drawn().any()
