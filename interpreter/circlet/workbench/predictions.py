"""Results as a table with a row for each sample, which is safe to open in a spreadsheet."""

import codecs
import csv
import math
from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from circlet.arguments import checked
from circlet.data.formats.access import whole_file
from circlet.data.formats.printable import printable
from circlet.errors import InputError
from circlet.workbench.outputs import Output, best_first, class_names

_MOST_COLUMNS = 16384  # a spreadsheet drops the rest


@checked
def save_predictions(
    path: str | PathLike, batches: Iterable[Sequence[Output]], labels: Sequence[str] | None = None
) -> int:
    """Writes what `run_batches` gives as a CSV file, and tells the number of rows."""
    count = 0
    with whole_file(Path(path)) as file:
        # Excel knows UTF-8 by its mark, and splits unquoted text at semicolons in some countries.
        writer = csv.writer(codecs.getwriter("utf-8-sig")(file), quoting=csv.QUOTE_NONNUMERIC)
        for outputs in batches:
            headings, columns = zip(*_columns(outputs, labels, count), strict=True)
            if not count:
                writer.writerow(map(_cell, headings))
            writer.writerows(zip(*(map(_cell, column) for column in columns), strict=True))
            count += len(columns[0])
    return count


def _columns(
    outputs: Sequence[Output], labels: Sequence[str] | None, first: int
) -> Iterator[tuple[str, Sequence[Any]]]:
    if not outputs or not (samples := outputs[0].samples):
        raise InputError("a table needs outputs with an axis of samples, as run_batches gives")
    if (width := sum(o.values.size // len(samples) + 3 for o in outputs) + 2) > _MOST_COLUMNS:
        raise InputError(f"a row would have {width:,} cells, too many for a table: save an .npz")
    yield "sample", samples
    if clock := outputs[0].clock:
        yield (
            f"start ({clock.unit})",
            [round((first + k) * clock.hop, 9) for k in range(len(samples))],
        )
    for output, names in zip(outputs, class_names(outputs, labels), strict=True):
        rows = _shortest(output.values.reshape(len(samples), -1))
        prefix = f"{output.name} " * (len(outputs) > 1)
        if len(names) > 1:
            best = best_first(rows)[:, 0].tolist()
            yield f"{prefix}class", best
            yield f"{prefix}label", [names[number] for number in best]
            yield f"{prefix}score", rows[range(len(rows)), best].tolist()
        for k, column in enumerate(rows.T.tolist()):
            yield f"{output.name}[{names[k] if len(names) > 1 else k}]", column


def _shortest(values: np.ndarray) -> np.ndarray:
    """0.1 in float32 is 0.1, not 0.10000000149."""
    return values.astype(str).astype(float) if values.dtype.kind == "f" else values


def _cell(value: Any) -> Any:
    """A spreadsheet runs text that starts like a formula, even in quotes."""
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    text = printable(
        value.decode(errors="backslashreplace") if type(value) is bytes else str(value)
    )
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@\uff1d\uff0b\uff0d\uff20")) else text
