"""Kernels, targets and commands are imported by name, which PyInstaller's analysis cannot see."""

from PyInstaller.utils.hooks import collect_submodules

_LEFT_OUT = ("circlet.freezing", "circlet.testing")  # they would bring PyInstaller and pytest

hiddenimports = collect_submodules("circlet", lambda name: not name.startswith(_LEFT_OUT))
