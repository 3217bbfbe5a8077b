"""The parts of numpy.lib that everyday code names."""

from types import SimpleNamespace

from numpy.lib import array_utils as array_utils

from weft._weft import sliding_window_view

stride_tricks = SimpleNamespace(sliding_window_view=sliding_window_view)
