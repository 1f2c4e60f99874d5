"""Whether a whole data set is in the units of the inputs that it goes to."""

import logging
from collections.abc import Iterable

from circlet.units import Fit

logger = logging.getLogger("circlet.inputs")


class FitTotals:
    """Adds up the batches' counts, input by input."""

    def __init__(self) -> None:
        self._totals: dict[object, Fit] = {}

    def add(self, fits: Iterable[Fit]) -> None:
        for fit in fits:
            self._totals.setdefault((fit.name, fit.ends), Fit(fit.name, fit.ends)).merge(fit)

    def check(self, is_complete: bool = True) -> None:
        """Refuses values in the wrong units, and in the end tells of outliers."""
        for fit in self._totals.values():
            fit.check()
            if fit.clamped and is_complete:
                logger.warning(
                    "%d of %d values lie outside what input %r can hold, and were clamped",
                    *(fit.clamped, fit.values, fit.name),
                )
