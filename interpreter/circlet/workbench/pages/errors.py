"""Error metrics as the cells of a table."""

from collections.abc import Iterable

from circlet.workbench.pages.sections import Section
from circlet.workbench.quality.metrics import Errors

_NAME_LENGTH = 40
_FOR_SPECIALISTS = ("MSE", "MAPE", "MPEIR", "Top-5 match", "Cosine")  # on pages, and in JSON


def output_errors(outputs: Iterable[tuple[str, Errors]], is_brief: bool = False) -> Section:
    """A column for each output would be too wide, and so would one for each metric."""
    rows = [
        [short(name), metric, cell]
        for name, errors in outputs
        for metric, cell in {
            "MAE": figure(errors.mae),
            "MSE": figure(errors.mse),
            "Largest error": figure(errors.max_error),
            "MAPE": figure(errors.mape, ".4g", "%"),
            "MPEIR": figure(errors.mpeir),
            "Top-1 match": figure(errors.top1_match, ".2%"),
            "Top-5 match": figure(errors.top5_match, ".2%"),
            "SQNR": figure(errors.sqnr_db, ".1f", " dB"),
            "Cosine": figure(errors.cosine, ".6f"),
            **_counts(errors),
        }.items()
        if cell != "-" and not (is_brief and metric in _FOR_SPECIALISTS)
    ]
    return Section("Outputs", ["Output", "Metric", "Value"], rows)


def _counts(errors: Errors) -> dict[str, str]:
    if not errors.values:
        return {"Values compared": "none"}
    counts = {"Values that differ": f"{errors.differing:,} of {errors.values:,}"}
    share = {"Values that match": f"{1 - errors.differing / errors.values:.2%}"}
    return share | counts if errors.mae is None else counts


def figure(value: float | None, form: str = ".4g", unit: str = "") -> str:
    return "-" if value is None else f"{value:{form}}{unit}"


def short(name: str) -> str:
    """Converters join the names of fused operators, and the last is the one that matters."""
    return name if len(name) <= _NAME_LENGTH else f"...{name[3 - _NAME_LENGTH :]}"
