import numpy as np
import pytest

import circlet
from comparison import Constant, Input, Output, single_operator
from layer_samples import CHANNELS, FLOAT, Geometry, Sample, generator, ones, pick

FORMS = [FLOAT._replace(judge="litert"), FLOAT._replace(bias=None)]


def random_layer(rng):
    channels, depth = pick(rng, CHANNELS[:8]), pick(rng, CHANNELS[:5])
    return Geometry.random(rng, 3, largest=6), pick(rng, [1, 2]), channels, depth


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("form", FORMS, ids=str)
def test_convolution(form, seed):
    rng = generator(seed, form)
    geometry, batch, channels, depth = random_layer(rng)
    shapes = (batch, *geometry.sizes, depth), (*geometry.taps, depth, channels)
    sample = Sample(rng, form, *shapes, axis=4, live=["weights"] * (seed % 2))
    sample.check(
        *("CONV_3D", sample.operands, "Conv3DOptions", geometry.options),
        lambda source, weights: geometry.convolve(source, np.moveaxis(weights, 4, 0)),
    )


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("form", FORMS, ids=str)
def test_transposed_convolution(form, seed):
    rng = generator(seed, form)
    geometry, batch, channels, depth = random_layer(rng)
    shapes = (batch, *geometry.counts, depth), (*geometry.taps, channels, depth)
    sample = Sample(rng, form, *shapes, axis=3, live=["weights"] * (seed % 2))
    source, weights, *bias = sample.operands
    operands = [Constant([batch, *geometry.sizes, channels]), weights, source, *bias]
    sample.check(
        *("CONV_3D_TRANSPOSE", operands, "Conv3DOptions", geometry.options),
        lambda source, weights: geometry.spread(source, np.moveaxis(weights, 3, 0)),
    )


def test_channels_must_match():
    operands = [Input(ones(1, 1, 1, 1, 2)), Constant(ones(1, 1, 1, 3, 1))]
    model = single_operator("CONV_3D", operands, [Output()], "Conv3DOptions")
    with pytest.raises(circlet.ModelError, match="has 2 channels, but the filters have 3"):
        circlet.Interpreter(model).run(operands[0].values)
