"""A Benchmark in words and tables, and as a page."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from circlet.workbench.bench import Benchmark, OperatorTime
from circlet.workbench.pages.charts import bar_chart
from circlet.workbench.pages.page import facts, heading, write_page
from circlet.workbench.pages.sections import Section, filled_tables, place

_BARS = 60


def write_benchmark_page(path: Path, title: str, result: Benchmark) -> None:
    slowest = sorted(result.operators, key=lambda each: -each.microseconds)[:_BARS]
    shown = [each for each in result.operators if each in slowest]
    labels = [f"{_places(each)} {_name(each)}" for each in shown]
    marked = [shown.index(each) for each in slowest[:1]]
    chart = bar_chart(labels, [each.microseconds for each in shown], "µs", marked)
    cut = f" (the {_BARS} slowest)" if len(result.operators) > _BARS else ""
    parts = [facts(summary(result)), heading(f"Time by operator{cut}"), chart]
    write_page(path, title, [*parts, *filled_tables(tables(result))])


def summary(result: Benchmark) -> dict[str, str]:
    times, typical = result.microseconds, result.microseconds["typical"]
    listed = (f"{name} {_figure(times[name])}" for name in ("min", "p50", "p90", "p99", "max"))
    rate = f", {_figure(result.macs / typical / 1000)} GMAC/s" if result.macs and typical else ""
    return {
        "Instruction set": result.instruction_set,
        "Threads": str(result.threads),
        "Runs": f"{result.runs:,}",
        "Latency, µs": ", ".join(listed),
        "Typical run": f"{_figure(typical)} µs{rate}",
        "In operators": f"{_figure(typical - result.other_microseconds)} µs",
        "Outside them": f"{_figure(max(result.other_microseconds, 0))} µs",
    }


def tables(result: Benchmark) -> Iterator[Section]:
    total = sum(each.microseconds for each in result.operators) or 1

    def cells(microseconds: float) -> list[str]:
        return [_figure(microseconds), f"{microseconds / total:.1%}"]

    rows = [
        [_places(each), _name(each), _calls(each), *cells(each.microseconds), *_rates(each)]
        for each in result.operators
    ]
    yield Section("Operators", ["#", "Operator", "Calls", "µs", "Share", "GMAC/s", "GB/s"], rows)
    counts, times = Counter(map(_name, result.operators)), defaultdict[str, float](float)
    for each in result.operators:
        times[_name(each)] += each.microseconds
    kinds = sorted(times, key=lambda name: -times[name]) if len(times) < len(rows) else []
    rows = [[name, str(counts[name]), *cells(times[name])] for name in kinds]
    yield Section("By kind", ["Kind", "Count", "µs", "Share"], rows)


def _places(time: OperatorTime) -> str:
    return place(time.subgraph, "+".join(map(str, time.indices)))


def _name(time: OperatorTime) -> str:
    return "+".join(time.names) + (" (fused)" if len(time.names) > 1 else "")


def _calls(time: OperatorTime) -> str:
    return f"{time.calls:,.2f}".removesuffix(".00")


def _rates(time: OperatorTime) -> list[str]:
    if time.macs:
        return [_figure(time.gmacs_per_second), ""]
    return ["", _figure(time.gigabytes_per_second)]


def _figure(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.{3 if value < 1 else 2 if value < 10 else 1 if value < 100 else 0}f}"
