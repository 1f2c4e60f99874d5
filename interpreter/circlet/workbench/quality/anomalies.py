"""How well an autoencoder's reconstruction error tells anomalies from normal samples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from circlet.data.formats.columns import Column, Samples, listed_column
from circlet.data.formats.tables import is_number, parse_number
from circlet.data.shapes import long_axes
from circlet.errors import ExecutionError, InputError
from circlet.model import TensorSpec

_NORMAL_NAMES = ("normal", "good", "ok", "healthy")


@dataclass(frozen=True)
class Anomalies:
    """A recording that was cut into windows counts once, with their mean error."""

    output: str
    auc: float
    normal: int
    anomalous: int
    normal_error: float  # the mean squared error, averaged over those
    anomalous_error: float


def reconstructs(inputs: Sequence[TensorSpec], output: TensorSpec) -> bool:
    return len(inputs) == 1 and long_axes(inputs[0].shape) == long_axes(output.shape)


def number_anomalies(column: Column, labels: Sequence[str]) -> Column | None:
    """1 for an anomaly. None if the classes are not plainly normal and anomalous."""
    if long_axes(column.shape) or len(labels) not in (0, 2):
        return None
    values = np.concatenate([np.ravel(batch) for batch in column.batches(1024)])
    distinct, places = np.unique(values, return_inverse=True)
    names = [n.decode(errors="replace") if isinstance(n, bytes) else n for n in distinct.tolist()]
    words = [str(name).strip().casefold() for name in names]
    normal_number = _normal_number(labels)
    normal = [labels[normal_number].casefold()] if labels else _NORMAL_NAMES
    if "" not in words and set(words) & set(normal):
        return listed_column(column.name, ~np.isin(words, normal)[places])
    numbers = [parse_number(word) if is_number(word) else None for word in words]
    if set(numbers) <= {0, 1}:
        return listed_column(column.name, (np.array(numbers) != normal_number)[places])
    return None


def _normal_number(labels: Sequence[str]) -> int:
    """The first class, unless a name says otherwise: sorted, "anomaly" comes before "normal"."""
    return next((k for k, label in enumerate(labels) if label.casefold() in _NORMAL_NAMES), 0)


def reconstruction_errors(given: Samples, made: Samples, spec: TensorSpec) -> list[float]:
    errors = []
    for ours, theirs in zip(given, made, strict=True):
        if ours.size != theirs.size:
            raise InputError(f"output {spec.name!r} has {theirs.size} values for {ours.size} given")
        errors.append(float(np.square(ours.ravel().astype(float) - theirs.ravel()).mean()))
    if np.isnan(errors).any():
        raise ExecutionError(f"output {spec.name!r} or the input has NaN among its values")
    return errors


def summarize_anomalies(
    errors: np.ndarray, is_anomaly: np.ndarray, recordings: Sequence[int], output: str
) -> Anomalies:
    if recordings:
        starts = np.cumsum([0, *recordings])
        starts = starts[starts < len(errors)]
        errors = np.add.reduceat(errors, starts) / np.diff([*starts, len(errors)])
        is_anomaly = is_anomaly[starts]
    normal, anomalous = np.sort(errors[~is_anomaly]), errors[is_anomaly]
    if not (len(normal) and len(anomalous)):
        raise InputError(
            f"the AUC needs both kinds, but {len(normal)} normal samples "
            f"and {len(anomalous)} anomalies were run"
        )
    # The share of pairs in which the anomaly has the larger error. A tie counts half.
    below = sum(np.searchsorted(normal, anomalous, side).sum() for side in ("left", "right"))
    auc = float(below / (2 * len(normal) * len(anomalous)))
    means = float(normal.mean()), float(anomalous.mean())
    return Anomalies(output, auc, len(normal), len(anomalous), *means)
