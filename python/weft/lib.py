"""The parts of numpy.lib that everyday code names."""

from types import SimpleNamespace

from numpy.lib import array_utils as array_utils

from weft._layout import as_strided
from weft._weft import sliding_window_view

stride_tricks = SimpleNamespace(as_strided=as_strided, sliding_window_view=sliding_window_view)
