"""Work is counted in function calls, which, unlike time, do not depend on the machine."""

import cProfile
import pstats

import pytest

from bench.growth import SHAPES, scan_shape

pytestmark = pytest.mark.slow


def calls(shape, size):
    profile = cProfile.Profile()
    found = profile.runcall(scan_shape, shape, size)
    assert found > 0 or shape == "knot"
    return pstats.Stats(profile).total_calls


@pytest.mark.parametrize("shape", SHAPES)
def test_four_times_the_size_takes_little_more_than_four_times_the_work(shape):
    scan_shape(shape, 3)  # compiles the patterns
    assert calls(shape, 320) < 5 * calls(shape, 80)
