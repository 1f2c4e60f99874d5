"""Models and files for whole jobs, small enough that their results follow from a formula."""

import json
from pathlib import Path

import h5py
import numpy as np
import soundfile
from PIL import Image

from circlet import Interpreter
from graph_samples import affine_model, apply
from model_builder import ModelBuilder


def model(shape, make):
    graph = ModelBuilder()
    graph.outputs(*make(graph, graph.input(shape, name="x")))
    return Interpreter(graph.build())


def softmax(graph, x, shape):
    return apply(graph, "SOFTMAX", [x], shape, "float32", "SoftmaxOptions", beta=1.0, name="p")


def arg_max(graph, x, shape, name="ARG_MAX"):
    return apply(graph, name, [x, graph.constant(-1)], shape, "int32", name="mask")


def detector(graph, x, anchors=None):
    """Ten slots, from twelve anchors and two classes."""
    boxes = np.zeros((1, 12, 4), "f4")
    anchors = np.float32([[k, k, 1, 1] for k in range(12)]) if anchors is None else anchors
    outputs = [graph.tensor(shape) for shape in ([1, 10, 4], [1, 10], [1, 10], [1])]
    options = dict.fromkeys(["x_scale", "y_scale", "h_scale", "w_scale"], 1.0) | {
        "max_detections": 10,
        "max_classes_per_detection": 1,
        "num_classes": 2,
        "nms_score_threshold": 0.0,
        "nms_iou_threshold": 0.5,
    }
    inputs = [graph.constant(boxes), x, graph.constant(anchors)]
    graph.operator("TFLite_Detection_PostProcess", inputs, outputs, custom_options=options)
    return outputs


def save_model(name, shape, make):
    Path(name).write_bytes(model(shape, make).model.content)
    return name


def mean(graph, x, axis, shape):
    axes = graph.constant([axis])
    return apply(graph, "MEAN", [x, axes], shape, "float32", "ReducerOptions", name="means")


def save_gestures():
    """Of 4 rows of three axes, the class is the axis with the highest mean."""
    Path("gestures.txt").write_text("wave\nlift\nrest\n")
    return save_model(
        "gestures.tflite", [1, 4, 3], lambda g, x: [softmax(g, mean(g, x, 1, [1, 3]), [1, 3])]
    )


def save_log(name, classes, has_labels=True):
    """A row for each class, with its axis at 9. The columns are out of order, beside others."""
    lines = ["timestamp,accZ,temperature,accX,accY" + ",label" * has_labels]
    for row, name_of_class in enumerate(classes):
        x, y, z = (9 * (name_of_class == each) for each in ("wave", "lift", "rest"))
        lines.append(f"{20 * row},{z},21.5,{x},{y}" + f",{name_of_class}" * has_labels)
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("\n".join(lines) + "\n")
    return name


def save_sound(name, *parts, rate=16000):
    """Each part is a level and its seconds."""
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    samples = np.concatenate([np.full(round(rate * time), float(level)) for level, time in parts])
    soundfile.write(name, samples, rate, "FLOAT")
    return name


def save_speech():
    """The front end gives the mean of 30 ms, and its negative; the network averages 49 of those."""

    def features(graph, x):
        level = apply(graph, "RESHAPE", [mean(graph, x, 1, [1]), graph.constant([1, 1])], [1, 1])
        return [apply(graph, "MUL", [level, graph.constant([1.0, -1.0])], [1, 2], name="features")]

    save_model("features.tflite", [1, 480], features)
    save_model("words.tflite", [1, 49, 2], lambda graph, x: [mean(graph, x, 1, [1, 2])])
    Path("words.txt").write_text("yes\nno\n")
    return "--frontend", "features.tflite", "--frontend-hop", 320


def save_detector():
    """Whatever the picture: a dog at 0.9, a cat at 0.6, and a dog at 0.3."""

    def detect(graph, x):
        scores = np.zeros((1, 12, 2), "f4")
        scores[0, [0, 1, 2], [1, 0, 1]] = 0.9, 0.6, 0.3
        anchors = np.float32([[0.5, 0.25, 0.5, 0.25], [0.25, 0.75, 0.25, 0.5], *[[0.9] * 4] * 10])
        return detector(graph, graph.constant(scores), anchors)

    Path("pets.txt").write_text("???\ncat\ndog\n")
    return save_model("detector.tflite", [1, 8, 8, 3], detect)


def save_segmenter():
    """A pixel's class is its strongest colour."""
    Path("colours.txt").write_text("red\ngreen\nblue\n")
    return save_model("segmenter.tflite", [1, 2, 8, 3], lambda g, x: [arg_max(g, x, [1, 2, 8])])


def save_image(name, pixels, **details):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.array(pixels, np.uint8)).save(name, **details)
    return name


def save_street(name, classes):
    return save_image(name, 255 * np.eye(3)[classes])


def save_autoencoder():
    """It rebuilds values from 0 to 6, and clips the others."""
    return save_model("autoencoder.tflite", [1, 4], lambda g, x: [apply(g, "RELU6", [x], [1, 4])])


def save_package(expected=8):
    """Its model gives 3x + 2."""
    Path("package/metadata/tc").mkdir(parents=True, exist_ok=True)
    Path("package/net.tflite").write_bytes(affine_model(1))
    Path("package/metadata/MANIFEST").write_text(json.dumps({"models": ["net.tflite"]}))
    for name, value in {"input": 2, "expected": expected}.items():
        with h5py.File(f"package/metadata/tc/{name}.h5", "w") as file:
            file["value/0"] = np.array([value], ">f4")
    return "package"
