"""Any vector routine, run on arrays that lie at even distances: the batches of one call."""

from typing import Any

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Value
from circlet.native.routine import Call, Integer, Routine, extended_record


class Repeated(Routine):
    """The items are those of each round in turn."""

    routine: Routine
    moving: tuple[str, ...]  # the addresses in its record that differ from round to round

    @property
    def Record(self) -> Any:
        """The routine's fields, then the items of a round, then each stride in bytes."""
        added = [(f"round_{name}", Integer) for name in ("items", *self.moving)]
        return extended_record(self.routine.Record, *added)

    def emit(self, code: Code, record: Any, begin: Value, end: Value) -> None:
        count = len(self.routine.Record._fields)
        first, (items, *strides) = self.routine.Record(*record[:count]), record[count:]
        with code.loop(begin // items, (end + items - 1) // items) as number:
            moved = {
                name: getattr(first, name) + number * stride
                for name, stride in zip(self.moving, strides, strict=True)
            }
            done = number * items
            own = code.at_least(begin - done, 0), code.at_most(end - done, items)
            self.routine.emit(code, first._replace(**moved), *own)


def repeat(call: Call, rounds: int, **strides: int) -> Call:
    """`call` is the first round. `strides` names the addresses that move on, and by how much."""
    if rounds == 1:
        return call
    routine = Repeated(call.routine, tuple(strides))
    record = routine.Record(*call.record, call.items, *strides.values())
    return Call(routine, record, rounds * call.items, rounds * call.cost)
