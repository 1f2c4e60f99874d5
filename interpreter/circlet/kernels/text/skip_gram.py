"""SKIP_GRAM: the n-grams of a sentence, which may skip words."""

from functools import partial

import numpy as np

from circlet.budget import STEP_WORK, Budget
from circlet.kernels.checks import require, require_positive, require_type
from circlet.model import Options
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_skip_gram(op: Node, context: Context) -> None:
    sentence = op.inputs[0]
    require(sentence.size == 1, f"{sentence} has {sentence.size} strings, expected one")
    require_type(op.output, ["string"])
    require_positive(ngram_size=op.options.ngram_size)
    op.output.is_dynamic = True


def execute_kernel_skip_gram(op: Node, recorder: Recorder) -> None:
    recorder.compute(op, partial(_skip_grams, recorder.budget, op.options))


def _skip_grams(budget: Budget, options: Options, sentence: np.ndarray) -> list[bytes]:
    """In LiteRT's order: by the places of their words, and each after those that extend it."""
    words, found, spent = sentence.item().split(), [], 0
    if len(words) < options.ngram_size:
        return []
    # Searching from the end and reversing gives that order. An entry is (text, size, last place).
    pending = [(word, 1, place) for place, word in enumerate(words)]
    while pending:
        text, size, last = pending.pop()
        if size == options.ngram_size or options.include_all_ngrams:
            found.append(text)
        reach = options.max_skip_size + 1 if size < options.ngram_size else 0
        for place in range(last + 1, min(last + 1 + reach, len(words))):
            pending.append((text + b" " + words[place], size + 1, place))
            spent += len(pending[-1][0])
            budget.limits.check("n_gram_bytes", spent, "the n-grams take {} or more bytes")
            budget.spend(STEP_WORK)
    return found[::-1]


register(
    "SKIP_GRAM",
    configure_kernel_skip_gram,
    execute_kernel_skip_gram,
    types=["string"],
    options="SkipGramOptions",
)
