import os
import sys

import pytest

from child_python import ChildDied, ChildPython


@pytest.fixture
def child():
    return ChildPython("the child", {"COLOUR": "green"})


def test_it_has_its_own_variables_and_may_print(child):
    assert child.call(print, "no reply") is None
    assert child.call(os.getenv, "COLOUR") == "green"
    assert child.call(os.getpid) == child.call(os.getpid) != os.getpid()


def test_an_error_is_raised_here(child):
    with pytest.raises(ValueError, match="'seven'"):
        child.call(int, "seven")


def test_another_child_follows_one_that_died(child):
    with pytest.raises(ChildDied, match="the child ended with status 3"):
        child.call(sys.exit, 3)
    assert child.call(int, "7") == 7
