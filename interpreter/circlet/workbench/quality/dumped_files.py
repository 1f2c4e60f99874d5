"""Which tensor each file of a dump holds."""

import logging
import re
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np

from circlet.data.formats.arrays import read_npy
from circlet.data.formats.folders import list_files
from circlet.data.formats.printouts import TEXT_SUFFIXES, Printout, read_log, read_printout
from circlet.data.formats.raw import read_raw
from circlet.errors import InputError
from circlet.model import Model, Subgraph, TensorSpec
from circlet.model.checks import located
from circlet.model.element_types import PACKED_BITS
from circlet.values import to_type

Place = tuple[int, int]  # a subgraph, and a tensor in it
Dumped = Path | Printout

logger = logging.getLogger("circlet.diff")
_MOST_WORDS_OF_CHATTER = 8

_NUMBERED = re.compile(r"(?:tensor_?|t)?(\d{1,9})(?:[_-](.*))?", re.DOTALL)


def match_files(folder: Path, model: Model, start: int) -> dict[Place, Dumped]:
    """Those outside a folder `subgraph_<index>` belong to the subgraph `start`."""
    if not folder.is_dir() and folder.suffix.lower() in TEXT_SUFFIXES:
        return _match_log(folder, model.subgraphs[start])
    inner = {f"subgraph_{graph.index}": graph.index for graph in model.subgraphs}
    names = cache(lambda subgraph: _Names(model.subgraphs[subgraph]))
    files: dict[Place, Dumped] = {}
    strays = []
    for path in list_files(folder):
        is_text = path.suffix.lower() in TEXT_SUFFIXES
        if not is_text and path.suffix.lower() not in (".npy", ".bin", ".raw"):
            continue
        stem = path.relative_to(folder).with_suffix("").as_posix()
        top, _, rest = stem.partition("/")
        subgraph, stem = (inner[top], rest) if top in inner and rest else (start, stem)
        with located(str(path)):
            index = names(subgraph).find(stem)
        if index is None and is_text:  # it may well be a README
            logger.warning("%s names no tensor, and is passed over", path)
        elif index is None:
            strays.append(path.relative_to(folder))
        elif (other := files.setdefault((subgraph, index), path)) != path:
            raise InputError(f"{other} and {path} are both tensor {index}")
    if not files:
        raise InputError(
            f"{folder}: it has no .npy, .bin or .txt file named by a tensor's index or name"
        )
    if strays:
        raise InputError(
            f"{folder}: {len(strays)} of its files name no tensor, such as {strays[0]}, and so "
            "would go unchecked: rename them, or move them out"
        )
    return files


def _match_log(path: Path, graph: Subgraph) -> dict[Place, Dumped]:
    names, found, strays = _Names(graph), dict[int, Printout](), []
    for printout in read_log(path):
        with located(printout.place):
            index = names.find(_as_file_name(printout.label))
        if index is None:
            strays += [printout] * (len(printout.words) > _MOST_WORDS_OF_CHATTER)
        elif (other := found.setdefault(index, printout)).words != printout.words:
            raise InputError(f"{other} and {printout} both print tensor {index}: keep one run")
    if not found:
        raise InputError(
            f"{path}: no line starts with a tensor's index or name, as `22: 1, 2` does"
        )
    for stray in strays[:1]:
        logger.warning("%s: %r names no tensor, and is passed over", stray, stray.label)
    return {(graph.index, index): printout for index, printout in found.items()}


def _as_file_name(label: str) -> str:
    """`Tensor 22 (conv)` is 22_conv."""
    numbered = re.fullmatch(r"(?:tensor)?[ #]*(\d+)(?: +(.*))?", label, re.IGNORECASE)
    return "_".join(filter(None, numbered.groups())) if numbered else label


class _Names:
    def __init__(self, graph: Subgraph) -> None:
        written = {*graph.inputs, *(index for op in graph.operators for index in op.outputs)}
        self._tensors = {
            spec.index: spec
            for spec in graph.tensors
            if (spec.index in written or spec.read or spec.is_variable) and spec.type != "resource"
        }
        self._by_letters = defaultdict(list)
        for spec in self._tensors.values():
            self._by_letters[_letters(spec.name)].append(spec)

    def find(self, stem: str) -> int | None:
        """File systems forbid some characters, so a name counts by its letters and digits."""
        alike = self._by_letters.get(_letters(stem) or "?", [])
        found = {spec.index for spec in [each for each in alike if each.name == stem] or alike}
        if (numbered := _NUMBERED.fullmatch(stem)) and int(numbered[1]) in self._tensors:
            spec, rest = self._tensors[int(numbered[1])], _letters(numbered[2] or "")
            name = _letters(spec.name) or "tensor"
            if numbered[2] is not None and name.startswith(rest):
                return spec.index
            if not found and rest:
                raise InputError(f"tensor {spec.index} has another name here: {spec.name!r}")
            if stem.isdecimal() or not found:
                found.add(spec.index)
        if len(found) > 1:
            raise InputError(f"it may be any of the tensors {sorted(found)}: name it INDEX_NAME")
        return next(iter(found), None)


def _letters(name: str) -> str:
    return re.sub("[^A-Za-z0-9]", "", name)


def read_dumped(path: Dumped, spec: TensorSpec) -> np.ndarray:
    if isinstance(path, Printout) or path.suffix.lower() in TEXT_SUFFIXES:
        printout = path if isinstance(path, Printout) else read_printout(path)
        return to_type(
            printout.numbers(spec.dtype), spec, str(path), ": a dump holds stored values"
        )
    if path.suffix.lower() != ".npy":
        if spec.dtype == object or spec.type in (*PACKED_BITS, "bfloat16"):
            raise InputError(f"{path}: {spec.type} is not read from raw bytes; save it as .npy")
        return read_raw(path, spec.dtype)
    return to_type(read_npy(path), spec, str(path), ": a dump holds stored values")
