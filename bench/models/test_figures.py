"""Tests what decides the figures, which needs neither side."""

import unittest

import numpy as np

from bench.models import inputs, tables
from bench.models.measure import Row
from bench.models.sides import PEER, WEFT


class Figures(unittest.TestCase):
    def test_wrong_results_exceed_any_tolerance(self) -> None:
        floats, labels = np.array([1.0, -4.0]), np.array([1000, 1001])
        self.assertEqual(inputs.error(floats + 0.5, floats), 0.125)
        for got, want in [
            (np.array([1, np.nan]), floats),
            (floats.astype(np.float32), floats),
            (floats[None], floats),
            (labels + 1, labels),
        ]:
            self.assertFalse(inputs.error(got, want) <= inputs.QUANTISED_TOLERANCE)

    def test_speedups_compare_neighbouring_turns(self) -> None:
        # The machine slows down tenfold between the two halves of the second round.
        drifting = Row("a", "1", samples={("call", WEFT): [1, 1, 10], ("call", PEER): [8, 80, 80]})
        slow = Row("b", "2", samples={("call", WEFT): [2], ("call", PEER): [1]})
        text = tables.markdown([drifting, slow], [])
        self.assertIn("mean of the speed-ups is 2.00. The least is 0.50, for b at 2.", text)
        self.assertNotIn("memory", text)
