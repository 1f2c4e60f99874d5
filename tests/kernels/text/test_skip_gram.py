import numpy as np
import pytest

from comparison import Input, Output, assert_like_litert, single_operator
from movement_checks import check, refuses


def sentence(text):
    return np.array([text], object)


@pytest.mark.parametrize("size", [1, 2, 3, 5])
@pytest.mark.parametrize("skip", [0, 1, 3])
@pytest.mark.parametrize("include_all", [False, True])
def test_is_like_litert_in_order_too(size, skip, include_all):
    text = sentence(b"The quick\tbrown  fox jumps\n over it ")
    options = {"ngram_size": size, "max_skip_size": skip, "include_all_ngrams": include_all}
    model = single_operator(
        "SKIP_GRAM", [Input(text)], [Output([1], "string")], "SkipGramOptions", **options
    )
    assert_like_litert(model, [text])


@pytest.mark.parametrize(("text", "grams"), [(b" a b c", [b"a b", b"b c"]), (b"a", []), (b"", [])])
def test_leading_space_and_short_sentences(text, grams):
    check("SKIP_GRAM", [sentence(text)], np.array(grams, object), "SkipGramOptions", ngram_size=2)


def test_refusals():
    problem = "SKIP_GRAM", [sentence(b"a-long-word-again " * 100)], "SkipGramOptions"
    refuses("ngram_size is 0, expected at least 1", *problem, outputs=["string"])
    options = {"ngram_size": 50, "max_skip_size": 50, "outputs": ["string"]}
    refuses("the limit n_gram_bytes", *problem, **options)
