import numpy as np
import pytest

from circlet.graph.layout import Layout, as_batches


def visited(layout):
    places = np.array([layout.offset])
    for length, stride in layout.loops[::-1]:
        places = np.add.outer(places, np.arange(length) * stride).ravel()
    return places


def random_view(rng, size):
    """A shape with so many values, and a numpy function of it."""
    shape = []
    for _ in range(3):
        shape.append(rng.choice([n for n in range(1, 7) if size % n == 0]))
        size //= shape[-1]
    shape = tuple(map(int, rng.permutation([*shape, size])))
    order, steps = rng.permutation(4), rng.choice([1, 1, 2], 4)
    index = tuple(
        slice(rng.choice([0, 0, n // 2]), None, s) for n, s in zip(shape, steps, strict=True)
    )
    views = [
        lambda values: values.transpose(order),
        lambda values: values[index],
        lambda values: np.broadcast_to(values[:, :, None], (*shape[:2], 3, *shape[2:])),
    ]
    return shape, views[rng.integers(3)]


def test_layouts_compose_as_numpy_does_or_decline():
    rng, composed = np.random.default_rng(0), 0
    for _ in range(600):
        values, views = np.arange(rng.choice([16, 24, 36, 64])), []
        for _ in range(3):
            shape, view = random_view(rng, values.size)
            views.append(Layout.of_view(shape, view))
            values = view(values.reshape(shape))
        layout = views.pop()
        while layout and views:
            layout = layout.through(views.pop())
        if layout:
            composed += 1
            np.testing.assert_array_equal(visited(layout), values.ravel())
    assert composed > 200


def test_only_a_permutation_has_an_inverse():
    turned = Layout.of_view((2, 3, 4), lambda values: values.transpose(2, 0, 1))
    np.testing.assert_array_equal(visited(turned.inverse(24)), np.argsort(visited(turned)))
    assert Layout.of_view((2, 3, 4), lambda values: values[:1]).inverse(24) is None
    assert Layout.of_broadcast((3, 4), (2, 3, 4)).inverse(12) is None


@pytest.mark.parametrize("view", [lambda values: values[::-1], lambda values: values.T.ravel()])
def test_reversals_and_copies_have_no_layout(view):
    assert Layout.of_view((2, 3), view) is None


def test_batches_are_split_to_suit_every_layout():
    by_two, by_three = (Layout.of_broadcast((6 // n, 1, 5), (6 // n, n, 5)) for n in (2, 3))
    plain, repeated = as_batches([Layout.of([(30, 1)]), by_two], [(1, 5)] * 2)
    assert plain.shape == repeated.shape == (3, 2, 1, 5)
    np.testing.assert_array_equal(repeated.of(np.arange(15)).ravel(), visited(by_two))
    assert as_batches([by_two, by_three], [(1, 5)] * 2) is None
