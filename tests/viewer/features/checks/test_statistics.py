import numpy as np
import pytest

from passlens.viewer.features.checks.statistics import statistics_of


def test_figures_leave_out_what_is_not_finite():
    found = statistics_of(np.array([0, 1, 5, np.nan, np.inf, -np.inf], np.float16))
    assert (found.low, found.high, found.mean) == (0, 5, 2)
    assert (found.zeros, found.nans, found.infinities, sum(found.histogram)) == (1, 1, 2, 3)


@pytest.mark.parametrize("values", [[-1.7e308, 1.7e308], [2**62, 2**62], [True, False], 3, []])
def test_every_number_is_in_the_histogram(values):
    assert sum(statistics_of(np.array(values)).histogram) == np.size(values)


def test_strings_have_only_values():
    found = statistics_of(np.array([b"a"], object))
    assert (found.values, found.histogram) == ("[b'a']", ())
