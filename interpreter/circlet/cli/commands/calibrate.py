from pathlib import Path
from typing import Any

import click

from circlet.cli.data_options import features_option, limit_option, worker_options
from circlet.cli.options import (
    PATH,
    TakesNumbers,
    input_options,
    json_option,
    random_options,
    target_option,
)
from circlet.cli.progress import progress_bar
from circlet.cli.reports import print_report
from circlet.data.formats.access import check_destination
from circlet.data.options import InputOptions
from circlet.data.roles import Keys
from circlet.workbench.calibration import MovingAverage, Percentiles, calibrate
from circlet.workbench.pages.errors import short
from circlet.workbench.pages.sections import Section, place

_MODES: dict[str, tuple[Any, dict[str, str]]] = {
    "percentile": (Percentiles, {"min_percentile": "low", "max_percentile": "high"}),
    "moving_average": (MovingAverage, {"moving_avg_batch": "batch", "moving_avg_const": "weight"}),
}


@click.command("calibrate", cls=TakesNumbers)
@click.argument("model", type=PATH)
@click.argument("data", nargs=-1)
@click.option("-o", "--output", type=PATH, required=True, metavar="FILE", help="The new model.")
@click.option("--mode", type=click.Choice(list(_MODES)), default="percentile", show_default=True)
@click.option("--min-percentile", type=float, metavar="P", help="Of the samples' minima (1).")
@click.option("--max-percentile", type=float, metavar="P", help="Of the samples' maxima (99).")
@click.option("--moving-avg-batch", type=int, metavar="N", help="Samples in a batch (16).")
@click.option("--moving-avg-const", type=float, metavar="X", help="A new batch's weight (0.1).")
@features_option
@limit_option
@worker_options
@random_options
@input_options
@target_option()
@json_option
def command(
    model: Path,
    data: tuple[str, ...],
    output: Path,
    mode: str,
    features: tuple[str, ...],
    limit: int | None,
    jobs: int,
    dask: str | None,
    seed: int | None,
    options: InputOptions,
    target: str,
    as_json: bool,
    **settings: Any,
) -> None:
    """Write each float activation's range into a model, for a quantiser.

    DATA is as for `circlet eval`; ONE's list files and folders of raw samples serve too.

    \b
    Example:
      circlet calibrate model.circle photos --range 0,1 -o calibrated.circle
    """
    kind, fields = _MODES[mode]
    given = {name: value for name, value in settings.items() if value is not None}
    for name in given.keys() - fields.keys():
        raise click.UsageError(f"--{name.replace('_', '-')} does not go with --mode {mode}")
    # The job gets the front end as an interpreter, and so cannot tell where its file is.
    check_destination(output, [click.get_current_context().params["frontend"]])
    with progress_bar("Calibrating") as report:
        result = calibrate(
            *(model, data, output, options),
            mode=kind(**{fields[name]: value for name, value in given.items()}),
            target=target,
            seed=seed,
            keys=Keys(features),
            limit=limit,
            jobs=jobs,
            dask=dask,
            report=report,
        )
    rows = [
        [
            place(each.subgraph, each.tensor),
            *(f"{value:z.4g}" for value in (each.min, each.max, each.lowest, each.highest)),
            short(each.name),
        ]
        for each in result.ranges
    ]
    summary = {"Samples": f"{result.samples:,}", "Ranges written": f"{len(rows):,}"}
    table = Section("Ranges", ["#", "Min", "Max", "Lowest", "Highest", "Tensor"], rows)
    print_report(result, summary, [table], as_json)
