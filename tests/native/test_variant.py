import pytest

from circlet.native.routine import Routine


class Tiled(Routine):
    rows: int
    is_ragged: bool = False


class Strided(Tiled):
    stride: int = 1


def test_every_field_tells_routines_apart_however_it_is_given():
    assert Strided(4, stride=2) == Strided(rows=4, is_ragged=False, stride=2)
    routines = [Tiled(4), Strided(4), Strided(4, True), Strided(4, stride=2), Strided(2, stride=4)]
    assert len({*routines, Tiled(4)}) == len({repr(routine) for routine in routines}) == 5


def test_wrong_fields_are_refused():
    with pytest.raises(TypeError, match="Tiled has no field stride"):
        Tiled(4, stride=2)
    with pytest.raises(AttributeError, match="rows"):
        Tiled()
