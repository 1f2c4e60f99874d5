"""Stores a memory plan in a model, which tflite-micro then takes in place of its own."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from circlet.arguments import checked
from circlet.errors import UnsupportedError
from circlet.model import Model
from circlet.model.writer import write_model
from circlet.workbench.firmware.devices import Deployment
from circlet.workbench.firmware.in_place import overwritable_inputs
from circlet.workbench.firmware.layouts import layouts, peak
from circlet.workbench.micro.arena import simulate_arena
from circlet.workbench.micro.builds import CPUS
from circlet.workbench.micro.lifetimes import OFFLINE_PLAN, Buffer, Lifetimes
from circlet.workbench.micro.overruns import fatal_overruns
from circlet.workbench.micro.tail import whole_arena
from circlet.workbench.micro.tensors import outputs_of
from circlet.workbench.saving import check_model_destination, save_model

_ONLINE = -1  # the offset of a tensor that tflite-micro is to place itself
_Hosts = dict[Buffer, Buffer]  # for each buffer, the one that stands for all that share its bytes


@dataclass(frozen=True)
class ArenaPlan:
    """Sizes in bytes. All but the last are of the head: activations and scratch."""

    greedy_bytes: int  # as tflite-micro would plan it
    peak_bytes: int  # the most that is in use at once, if nothing works in place
    planned_bytes: int
    in_place: int  # operators that write over an input
    arena_bytes: int  # all that the target needs with this plan


@checked
def plan_arena(
    model: str | os.PathLike[str] | bytes,
    output: str | os.PathLike[str],
    *,
    target: str = "tflite-micro",
    cpu: str = CPUS[0],
    in_place: bool = True,
) -> ArenaPlan:
    """Writes a copy of the model with a plan, in place of any that it had."""
    device = Deployment(model, target, cpu, keeps_plan=False)
    check_model_destination(output, device.model, [model])
    lifetimes = Lifetimes(device.model, device.shapes, device.build)
    if lifetimes.unknown:
        raise UnsupportedError(
            f"cannot plan for {target}: the memory of {', '.join(lifetimes.unknown)} is not known"
        )
    greedy = simulate_arena(lifetimes).size
    size, hosts = _search(device.model, lifetimes, greedy, in_place)
    if any(fatal_overruns(lifetimes)):
        raise UnsupportedError("cannot plan: a SLICE of varying size would write past its output")
    metadata = {OFFLINE_PLAN: _plan_metadata(device.model, lifetimes)}
    save_model(output, write_model(device.model, metadata=metadata))
    shared = len(hosts) - len(set(hosts.values()))
    arena = whole_arena(lifetimes, device.build).peak
    return ArenaPlan(greedy, peak(lifetimes.buffers), size, shared, arena)


def _search(model: Model, lifetimes: Lifetimes, greedy: int, in_place: bool) -> tuple[int, _Hosts]:
    """Leaves the best offsets in the tensors' buffers; none, if greedy cannot be beaten."""
    tensors = list(lifetimes.tensors.values())
    size, best, best_hosts = greedy, [buffer.offset for buffer in tensors], {}
    for may_share in (False, True)[: 1 + in_place]:  # sharing only where it gains something
        hosts = _hosts(model, lifetimes, may_share)
        blocks = list(dict.fromkeys(hosts.values()))
        least = peak(blocks)
        for end, offsets in layouts(blocks) if least < size else ():
            if end >= size:
                continue
            by_block = dict(zip(blocks, offsets, strict=True))
            for buffer in tensors:
                buffer.offset = by_block[hosts[buffer]]
            # A plan cannot place scratch, so what counts is where tflite-micro then puts that.
            if (actual := simulate_arena(lifetimes).size) < size:
                size, best, best_hosts = actual, [buffer.offset for buffer in tensors], hosts
    for buffer, offset in zip(tensors, best, strict=True):
        buffer.offset = offset
    return size, best_hosts


def _hosts(model: Model, lifetimes: Lifetimes, may_share: bool) -> _Hosts:
    hosts = {buffer: replace(buffer) for buffer in lifetimes.buffers}
    for buffer in _kept_between_runs(model, lifetimes):
        hosts[buffer].first, hosts[buffer].last = 0, len(lifetimes.moments)
    for moment, old, new in _overwrites(model, lifetimes) if may_share else ():
        if hosts[old].last == moment == hosts[new].first:
            hosts[old].last, hosts[new] = hosts[new].last, hosts[old]
    return hosts


def _overwrites(model: Model, lifetimes: Lifetimes) -> Iterator[tuple[int, Buffer, Buffer]]:
    """When an operator reads an input for the last time, and its output could take that place."""
    for moment, (index, operator) in enumerate(lifetimes.moments):
        if operator is None:
            continue
        subgraph = model.subgraphs[index]
        for source in overwritable_inputs(operator, subgraph):
            old, new = (lifetimes.tensors.get((index, k)) for k in (source, operator.outputs[0]))
            is_free = old and old.last == moment and source not in subgraph.outputs
            if old and new and is_free and old.size == new.size:
                yield moment, old, new
                break


def _kept_between_runs(model: Model, lifetimes: Lifetimes) -> Iterator[Buffer]:
    """CIRCULAR_BUFFER's state is its output, which is not always marked as a variable."""
    for subgraph in model.subgraphs:
        places = ((subgraph.index, index) for index in outputs_of(subgraph, ["CIRCULAR_BUFFER"]))
        yield from filter(None, map(lifetimes.tensors.get, places))


def _plan_metadata(model: Model, lifetimes: Lifetimes) -> bytes:
    """A version, a subgraph, and a count of the offsets that follow."""
    placed = {place: buffer.offset for place, buffer in lifetimes.tensors.items()}
    offsets = [placed.get((g.index, spec.index)) for g in model.subgraphs for spec in g.tensors]
    words = [1, 0, len(offsets), *(_ONLINE if offset is None else offset for offset in offsets)]
    if max(words) >= 2**31:
        raise UnsupportedError("the activations take over 2 GiB, which a plan cannot address")
    return np.array(words, "<i4").tobytes()
