"""A progress bar on stderr, shown only on a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from circlet.workbench.progress import Report


@contextmanager
def progress_bar(description: str) -> Iterator[Report]:
    """Gives a function `report(done, total)` to hand to a job."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    # Drawn only when the job reports: a drawing thread would disturb timings and forks.
    bar = Progress(console=Console(stderr=True), transient=True, auto_refresh=False)
    task = bar.add_task(description, total=None)
    drawn_at = -1.0

    def report(done: int, total: int) -> None:
        nonlocal drawn_at
        if bar.get_time() - drawn_at >= 0.1:
            drawn_at = bar.get_time()
            bar.update(task, completed=done, total=total, refresh=True)

    with bar:
        yield report
