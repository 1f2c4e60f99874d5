import numpy as np
import pytest

import circlet
from comparison import Input, Output, assert_results, single_operator
from flex_models import flex_options
from movement_checks import refuses

OUTPUTS = ("int64", "string", "int64")
KEEP_EMPTY = {"skip_empty": False}


def at_most(cuts):
    return {"maxsplit": cuts}


def splitter(name, attributes):
    inputs = [Input(np.array([b""], object), signature=[-1]), Input(np.array(b"", object))]
    outputs = [Output([1], kind) for kind in OUTPUTS]
    options = flex_options(name, attributes)
    net = circlet.Interpreter(
        single_operator(f"Flex{name}", inputs, outputs, custom_options=options)
    )
    return lambda texts, delimiter: net.run(np.array(texts, object), np.array(delimiter, object))


@pytest.mark.parametrize(
    ("name", "attributes", "text", "delimiter", "tokens"),
    [
        ("StringSplit", {}, b",a,,b,", b",", [b"a", b"b"]),
        ("StringSplit", KEEP_EMPTY, b",a,,b,", b",", [b"", b"a", b"", b"b", b""]),
        ("StringSplit", KEEP_EMPTY, b"", b",", []),
        ("StringSplit", {}, b"a-b]c^d\\e.f", b"^\\]-", [b"a", b"b", b"c", b"d", b"e.f"]),
        ("StringSplit", {}, b"abc", b"a-c", [b"b"]),
        ("StringSplit", {}, b"a \0", b"", [b"a", b" ", b"\0"]),
        ("StringSplit", {}, "aèb".encode(), "é".encode(), [b"a", b"\xa8b"]),
        ("StringSplitV2", {}, "aèbéc".encode(), "é".encode(), ["aèb".encode(), b"c"]),
        ("StringSplitV2", at_most(-1), b"a,,,b,,", b",,", [b"a", b",b", b""]),
        ("StringSplitV2", at_most(1), b"a,b,c", b",", [b"a", b"b,c"]),
        ("StringSplitV2", at_most(0), b"a,b", b",", [b"a,b"]),
        ("StringSplitV2", {}, b"", b",", [b""]),
        ("StringSplitV2", {}, b"", b"", []),
        ("StringSplitV2", {}, b" a\t\nb\x0bc\xa0d ", b"", [b"a", b"b", b"c\xa0d"]),
        ("StringSplitV2", at_most(1), b" a  b c ", b"", [b"a", b"b c "]),
        ("StringSplitV2", at_most(1), b"ab", b"", [b"ab", b""]),
        ("StringSplitV2", at_most(1), b"ab  ", b"", [b"ab", b""]),
        ("StringSplitV2", at_most(2), b"ab", b"", [b"ab"]),
    ],
)
def test_tokens(name, attributes, text, delimiter, tokens):
    places = np.int64([[0, place] for place in range(len(tokens))]).reshape(-1, 2)
    expected = [places, np.array(tokens, object), np.int64([1, len(tokens)])]
    assert_results(splitter(name, attributes)([text], delimiter), expected)


@pytest.mark.parametrize("name", ["StringSplit", "StringSplitV2"])
def test_rows_make_a_sparse_matrix_in_each_run(name):
    split, words = splitter(name, {}), np.array([b"a", b"b", b"c", b"d"], object)
    expected = [np.int64([[0, 0], [1, 0], [1, 1], [1, 2]]), words, np.int64([2, 3])]
    nothing = [np.zeros((0, 2), np.int64), words[:0], np.int64([0, 0])]
    for texts, results in ([b"a", b"b c d"], expected), ([], nothing), ([b"a", b"b c d"], expected):
        assert_results(split(texts, b" "), results)


@pytest.mark.parametrize(
    ("shapes", "attributes", "message"),
    [
        ([(1, 1), ()], {}, "has shape [1, 1], expected rank 1"),
        ([(1,), (2,)], {}, "has 2 strings, expected one"),
        ([(1,), ()], {"maxsplit": "a"}, "maxsplit is b'a', expected a number"),
    ],
)
def test_refusals(shapes, attributes, message):
    inputs = [np.full(shape, b"a", object) for shape in shapes]
    options = flex_options("StringSplitV2", attributes)
    refuses(message, "FlexStringSplitV2", inputs, outputs=OUTPUTS, custom_options=options)
