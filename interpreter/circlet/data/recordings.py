"""Data sets whose samples are windows: of a stream, of each file in a folder, or of a long log."""

import itertools
import logging
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np

from circlet.data.formats.columns import iterated_column, listed_column
from circlet.data.formats.headings import CLASS_NAMES, loosely
from circlet.data.formats.tables import Table, is_number, parse_number
from circlet.data.frontends import open_series, reading_for, with_frontend
from circlet.data.meanings import Series
from circlet.data.options import InputOptions
from circlet.data.readers import open_table
from circlet.data.roles import DataSet, Keys, own_keys
from circlet.data.sources import Source, describe
from circlet.data.windows import Windows
from circlet.errors import InputError
from circlet.model import TensorSpec
from circlet.model.checks import located

logger = logging.getLogger("circlet.inputs")


def open_stream(
    sources: Sequence[Source], specs: Sequence[TensorSpec], options: InputOptions
) -> DataSet:
    """A source that holds a single frame is repeated."""
    cuts = [_cut(source, spec, options) for source, spec in zip(sources, specs, strict=True)]
    long = {
        s.name: cut for s, cut in zip(specs, cuts, strict=True) if cut.series.length > cut.length
    }
    if len(set((counts := {name: cut.count for name, cut in long.items()}).values())) > 1:
        raise InputError(f"the inputs have different numbers of frames: {counts}")
    total, columns = max(counts.values(), default=1), []
    for source, spec, cut in zip(sources, specs, cuts, strict=True):
        if cut.rest:
            unit = "rows" if cut.series.row else "values"
            logger.info("%s: the last %d %s fill no frame", describe(source), cut.rest, unit)
        items = cut.__iter__ if cut.count > 1 else partial(itertools.cycle, cut)
        columns.append(iterated_column(describe(source), total, spec.shape, items))
    clock = next((cut.clock for cut in (*long.values(), *cuts)), None)
    return DataSet(columns, name_of="frame {}".format, clock=clock)


def open_recordings(
    folder: Path,
    files: Sequence[str],
    classes: Sequence[str] | None,
    spec: TensorSpec,
    options: InputOptions,
) -> DataSet:
    """No window spans two files."""

    def cuts() -> Iterator[Windows]:
        return (_cut(folder / name, spec, options) for name in files)

    def name_of(index: int) -> str:
        file = int(np.searchsorted(ends, index, "right"))
        return f"{folder / files[file]}, window {index - ends[file] + counts[file]}"

    counts = [cut.count for cut in cuts()]
    ends = np.cumsum(counts)
    windows = iterated_column(
        "windows", sum(counts), spec.shape, lambda: itertools.chain.from_iterable(cuts())
    )
    return DataSet(
        [windows],
        listed_column("file names", np.repeat(classes, counts)) if classes else None,
        name_of=name_of,
        clock=next(cuts()).clock,
        recordings=counts,
    )


def open_log(
    path: Path, spec: TensorSpec, wants_classes: bool, keys: Keys, options: InputOptions
) -> DataSet:
    """A window has the class of its rows. One in which the class changes is left out."""
    table = Table(path)
    headed = [k for k, heading in enumerate(table.headings) if heading.lower() in CLASS_NAMES]
    answers = [k for key in own_keys([keys.classes]) for k in table.find(key)] or headed
    if len(answers) > 1 or own_keys(keys.expected):
        raise InputError(f"{path}: a log takes one column of classes: choose it with --classes")
    key = ",".join(keys.inputs)
    if wants_classes and key and set(answers) & set(table.find(key)):
        raise InputError(f"{path}: {table.title(answers)} holds the classes, so it is no input")
    series = open_table(table, key, reading_for(spec, options)[0], True, answers)
    with located(str(path)):
        cut = _windows(with_frontend(series._replace(rate=1), spec, options), spec, options)
    step, length = round(cut.clock.hop), round(cut.clock.length)  # in the table's own rows
    starts, kept, classes = np.arange(cut.count) * step, np.ones(cut.count, bool), None
    lines = np.fromiter((row.line for row in table.rows()), int)
    if answers and wants_classes:
        names, kept = _label_windows(table, answers[0], starts, length, lines)
        classes = listed_column(table.title(answers), names)
    firsts, items = lines[starts[kept]], partial(itertools.compress, cut, kept)
    return DataSet(
        [iterated_column(f"windows of {length} rows", len(firsts), spec.shape, items)],
        classes,
        name_of=lambda index: f"the window from line {firsts[index]}",
        clock=cut.clock._replace(unit="rows"),
    )


def _label_windows(
    table: Table, position: int, starts: np.ndarray, length: int, lines: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The classes of the windows that have only one, and which windows those are."""

    @cache
    def class_of(cell: str) -> object:
        return parse_number(cell) if is_number(cell) else loosely(cell)

    cells = enumerate(row.cells[position] for row in table.rows())
    stretches = [next(rows) for _, rows in itertools.groupby(cells, lambda row: class_of(row[1]))]
    begins, names = map(np.array, zip(*stretches, strict=True))
    first, last = (np.searchsorted(begins, starts + k, "right") - 1 for k in (0, length - 1))
    kept = first == last
    found = set(map(class_of, names[first[kept]].tolist()))
    for row, name in stretches:
        if class_of(name) not in found:  # it is mistyped, or would go unjudged
            raise InputError(
                f"{table.path}: the class {name!r} of line {lines[row]} fills no window of "
                f"{length} rows; correct it, remove its lines, or give a smaller --hop"
            )
    if left := np.count_nonzero(~kept):
        logger.info("%s: %d windows are left out, since their class changes", table.path, left)
    return names[first[kept]], kept


def _cut(source: Source, spec: TensorSpec, options: InputOptions) -> Windows:
    series = open_series(source, spec, options)
    with located(describe(source)):
        return _windows(series, spec, options)


def _windows(series: Series, spec: TensorSpec, options: InputOptions) -> Windows:
    cut = Windows(series, spec, options.hop)
    if options.frontend and cut.hop > cut.length > 1:  # it is meant in samples, and skips most
        raise InputError(
            f"with a front end, --hop counts its frames, and {cut.hop} would pass over some: "
            f"give 1 to {cut.length}, the frames in a window"
        )
    return cut
