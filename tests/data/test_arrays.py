import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from headway.data.arrays import count_distinct


@given(st.lists(st.integers(0, 3) | st.integers(0, 2**64 - 1)))
def test_distinct_codes_are_counted_as_a_set_counts_them(codes):
    assert count_distinct(np.array(codes, np.uint64)) == len(set(codes))
