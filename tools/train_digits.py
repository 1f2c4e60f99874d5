"""Train the demo model in models/digits, and quantise it to int8. Needs the `train` extra.

The data is scikit-learn's copy of "Optical Recognition of Handwritten Digits" (E. Alpaydin and
C. Kaynak, UCI Machine Learning Repository). The network is two 3x3 convolutions, each with ReLU
and 2x2 max pooling, and a dense layer. All randomness is seeded.
"""

from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from model_builder import ModelBuilder
from peers import run_micro

FOLDER = Path(__file__).resolve().parent.parent / "models" / "digits"
LABELS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
WEIGHT_SHAPES = ((16, 3, 3, 1), (32, 3, 3, 16), (10, 128))
EPOCHS, BATCH, LEARNING_RATE = 30, 32, 0.005

Layers = list[tuple[np.ndarray, np.ndarray]]  # weights and bias


def patches(images: np.ndarray) -> np.ndarray:
    """Each pixel's 3x3 neighbourhood, as [batch, height, width, 3, 3, channels]."""
    padded = np.pad(images, ((0, 0), (1, 1), (1, 1), (0, 0)))
    return np.moveaxis(sliding_window_view(padded, (3, 3), (1, 2)), 3, 5)


def convolve(images: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.tensordot(patches(images), weights, ([3, 4, 5], [1, 2, 3]))


def pool(images: np.ndarray) -> np.ndarray:
    count, height, width, channels = images.shape
    return images.reshape(count, height // 2, 2, width // 2, 2, channels).max((2, 4))


def enlarge(images: np.ndarray) -> np.ndarray:
    return images.repeat(2, 1).repeat(2, 2)


def forward(layers: Layers, images: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Each layer's input, and its output before pooling. The last output is the logits."""
    inputs, outputs = [images], []
    for weights, bias in layers[:-1]:
        outputs.append(np.maximum(convolve(inputs[-1], weights) + bias, 0))
        inputs.append(pool(outputs[-1]))
    weights, bias = layers[-1]
    return inputs, [*outputs, inputs[-1].reshape(len(images), -1) @ weights.T + bias]


def gradients(layers: Layers, images: np.ndarray, digits: np.ndarray) -> Layers:
    """Of the mean cross-entropy."""
    inputs, outputs = forward(layers, images)
    odds = np.exp(outputs[-1] - outputs[-1].max(1, keepdims=True))
    error = (odds / odds.sum(1, keepdims=True) - np.eye(len(LABELS))[digits]) / len(images)
    result = [(error.T @ inputs[-1].reshape(len(images), -1), error.sum(0))]
    error = (error @ layers[-1][0]).reshape(inputs[-1].shape)
    for k in reversed(range(len(layers) - 1)):
        error = enlarge(error) * (outputs[k] == enlarge(inputs[k + 1])) * (outputs[k] > 0)
        pixels = (0, 1, 2)
        result.append(
            (np.tensordot(error, patches(inputs[k]), (pixels, pixels)), error.sum(pixels))
        )
        error = convolve(error, layers[k][0][:, ::-1, ::-1].swapaxes(0, 3))
    return result[::-1]


def train(images: np.ndarray, digits: np.ndarray) -> Layers:
    """Adam, with a learning rate that falls to zero."""
    rng = np.random.default_rng(0)
    layers = [
        (rng.normal(0, np.sqrt(2 / np.prod(shape[1:])), shape), np.zeros(shape[0]))
        for shape in WEIGHT_SHAPES
    ]
    parameters = [array for layer in layers for array in layer]
    moments = [np.zeros((2, *array.shape)) for array in parameters]
    order = np.concatenate([rng.permutation(len(images)) for _ in range(EPOCHS)])
    batches = np.array_split(order, len(order) // BATCH)
    for step, batch in enumerate(batches, start=1):
        rate = LEARNING_RATE * (1 - step / len(batches))
        rate *= np.sqrt(1 - 0.999**step) / (1 - 0.9**step)
        slopes = [a for layer in gradients(layers, images[batch], digits[batch]) for a in layer]
        for array, slope, (mean, square) in zip(parameters, slopes, moments, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.001 * (slope**2 - square)
            array -= rate * mean / (np.sqrt(square) + 1e-8)
    return layers


def calibrate(values: np.ndarray) -> dict:
    low, high = min(values.min(), 0), max(values.max(), 0)
    scale = np.float32((high - low) / 255)
    return {"scale": scale, "zero_point": round(-128 - low / scale)}


def add_constants(
    graph: ModelBuilder, name: str, layer: tuple[np.ndarray, np.ndarray], input_scale: float
) -> list[int]:
    """Symmetric int8 weights with a scale for each output channel, and their int32 bias."""
    weights, bias = layer
    scales = (np.abs(weights).reshape(len(weights), -1).max(1) / 127).astype(np.float32)
    stored = np.rint(weights.T / scales).T
    bias_scales = scales * np.float32(input_scale)
    return [
        graph.constant(stored, "int8", scale=scales, name=f"{name}/weights"),
        graph.constant(
            np.rint(bias / bias_scales), "int32", scale=bias_scales, name=f"{name}/bias"
        ),
    ]


def build(layers: Layers, calibration: np.ndarray) -> ModelBuilder:
    inputs, outputs = forward(layers, calibration)
    graph = ModelBuilder("Handwritten digits, 8x8, light on dark")
    grid = {"scale": 1 / 255, "zero_point": -128}
    latest = graph.input([1, 8, 8, 1], "int8", name="image", **grid)
    for k, layer in enumerate(layers[:-1]):
        constants = add_constants(graph, f"conv{k}", layer, grid["scale"])
        grid = calibrate(outputs[k])
        features = graph.tensor([1, *outputs[k].shape[1:]], "int8", name=f"conv{k}", **grid)
        options = {"stride_w": 1, "stride_h": 1, "fused_activation_function": "RELU"}
        graph.operator("CONV_2D", [latest, *constants], [features], "Conv2DOptions", **options)
        latest = graph.tensor([1, *inputs[k + 1].shape[1:]], "int8", name=f"pool{k}", **grid)
        options = dict.fromkeys(("stride_w", "stride_h", "filter_width", "filter_height"), 2)
        graph.operator("MAX_POOL_2D", [features], [latest], "Pool2DOptions", **options)
    shape = [1, inputs[-1][0].size]
    flat = graph.tensor(shape, "int8", name="flat", **grid)
    graph.operator("RESHAPE", [latest, graph.constant(shape, name="flat/shape")], [flat])
    constants = add_constants(graph, "dense", layers[-1], grid["scale"])
    logits = graph.tensor([1, len(LABELS)], "int8", name="logits", **calibrate(outputs[-1]))
    graph.operator("FULLY_CONNECTED", [flat, *constants], [logits], "FullyConnectedOptions")
    scores = graph.tensor([1, len(LABELS)], "int8", name="scores", scale=1 / 256, zero_point=-128)
    graph.operator("SOFTMAX", [logits], [scores], "SoftmaxOptions", beta=1.0)
    graph.outputs(scores)
    return graph


def main() -> None:
    data = load_digits()
    pixels = np.rint(data.images[..., np.newaxis] * 255 / 16).astype(np.uint8)
    seen, held_out, seen_digits, digits = train_test_split(
        pixels, data.target, test_size=0.25, random_state=0, stratify=data.target
    )
    layers = train(seen / 255, seen_digits)
    graph = build(layers, seen / 255)
    stored = (held_out.astype(int) - 128).astype(np.int8)
    results = run_micro(graph.build("tflite"), [[image[np.newaxis]] for image in stored])
    scores = np.concatenate([outputs[0] for outputs in results])

    FOLDER.mkdir(parents=True, exist_ok=True)
    for format in ("circle", "tflite"):
        (FOLDER / f"digits.{format}").write_bytes(graph.build(format))
    (FOLDER / "labels.txt").write_text("\n".join(LABELS) + "\n")
    Image.fromarray(held_out[0, ..., 0]).save(FOLDER / "sample.png")
    np.savez_compressed(FOLDER / "held_out.npz", pixels=held_out, digits=digits, scores=scores)
    print(f"trained on {len(seen)} images; sample.png is a {LABELS[digits[0]]}")
    for name, values in (("float", forward(layers, held_out / 255)[1][-1]), ("int8", scores)):
        print(
            f"{name}: {(values.argmax(1) == digits).sum()} of {len(digits)} held-out images right"
        )


if __name__ == "__main__":
    main()
