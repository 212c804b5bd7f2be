"""Tests of the way from processes' output to the table."""

import json
import sys
import unittest
from contextlib import closing
from xml.etree import ElementTree

from bench import chart, limits, report, targets
from bench.cases import CASES, select
from bench.contenders import Contender
from bench.results import AVX2, LIMIT, UNFREED, WEFT, Figure, Results, Row, Sample


def results() -> Results:
    r = Results()
    for contender, allocator, samples in (
        (WEFT, "default", [Sample("a", 3e-3, 5e-3, 1e-7), Sample("b", 5e-7, 6e-7)]),
        (
            WEFT,
            "default",
            [Sample("a", 1e-3, 3e-3), Sample("a", 5e-4, 3e-3), Sample("b", failed="wrong result")],
        ),
        ("jax", "default", [Sample("a", 9e-3, 9e-3), Sample("b", 9.996e-7, 1e-6)]),
        ("jax", "tuned", [Sample("a", 4e-3, 6e-3), Sample("b", 2e-6, 2e-6)]),
        ("numpy", "default", [Sample("a", 5e-3, 5e-3)]),
    ):
        for sample in samples:
            r.add(contender, allocator, sample)
    return r


def played(case: str, rounds: dict[str, list[float]]) -> Results:
    r = Results()
    for contender, times in rounds.items():
        for time in times:
            r.add(contender, "default", Sample(case, time))
    return r


def row(case: str, times: dict[str, float]) -> Row:
    return played(case, {contender: [time] for contender, time in times.items()}).row(case)


class RoundsTest(unittest.TestCase):
    def running(self, rounds: dict[str, list[float]], *named: str) -> list[str]:
        r = played("a", rounds)
        return [name for name in rounds if r.in_the_running("a", name, "default", named)]

    def test_slow_peers_drop_out(self) -> None:
        first = {WEFT: [9.0], LIMIT: [0.1], "jax": [1.0], "numba": [2.0], "numpy": [4.0], "torch": [4.0]}
        self.assertEqual(self.running(first, "torch"), [WEFT, LIMIT, "jax", "numba", "torch"])
        self.assertEqual(
            self.running({"jax": [1, 1, 1], "numba": [2, 2, 2], "torch": [2, 1.2, 2]}), ["jax", "torch"]
        )

    def test_the_fastest_go_peer_has_a_few_rounds(self) -> None:
        self.assertEqual(self.running({"jax": [1e-3], "gonum": [0.01], "gomlx": [0.05]}), ["jax", "gonum"])
        self.assertEqual(self.running({"jax": [1e-3] * 3, "gonum": [0.01] * 3}), ["jax"])
        self.assertEqual(self.running({"jax": [1e-3], "gonum": [1]}), ["jax"])

    def test_who_dropped_out_does_not_win_when_the_machine_slows(self) -> None:
        self.assertEqual(played("a", {"jax": [1, 5, 5], "numpy": [4]}).row("a").fastest, "jax")

    def test_without_free_the_mean_counts(self) -> None:
        r = Results()
        for mean in (9, 1, 1, 7):
            r.add(UNFREED, "default", Sample("a", 0.5, mean=mean))
        self.assertEqual(r.row("a").unfreed, Figure(3, [9, 1, 1, 7], None, "default"))


class ReportTest(unittest.TestCase):
    def test_summary(self) -> None:
        rows = [
            row("axpy_64K", {WEFT: 2, "jax": 1, LIMIT: 1, AVX2: 5}),
            row("matmul_1024", {WEFT: 1, "jax": 8, LIMIT: 0.9}),
            row("add_16_eager", {WEFT: 1, "numpy": 0.8, "torch": 2}),
            row("sort_1M", {WEFT: 1}),
        ]
        self.assertEqual(
            targets.summary(rows),
            [
                "In part: weft is 2.00 times as fast as the fastest peer, in the geometric mean over 2 of "
                "the 22 core rows (target 1.5).",
                "Rows lost: axpy_64K 2.00, add_16_eager 1.25.",
                "Missed: core rows within 1.1 times the fastest peer: axpy_64K 2.00.",
                "Not measured: cliff rows within 1.5 times the fastest peer.",
                "Missed: bandwidth-bound rows within 1.3 times the limit: axpy_64K 2.00.",
                "In part: large products within 1.18 times the limit (85% of peak) holds for the 1 of 2 rows "
                "measured.",
                "Met: a tiny eager call no slower than PyTorch; the worst is add_16_eager 0.50.",
                "Missed: AVX2 within 2.3 times AVX-512: axpy_64K 2.50.",
            ],
        )

    def test_quantised_weights_are_compared_with_floats(self) -> None:
        times = {"matvec_100M_f32": 9, "matvec_100M_q4": 3, "matvec_100M_q4_g128": 2}
        self.assertEqual(
            list(targets.gains([row(case, {WEFT: time}) for case, time in times.items()])),
            [
                "Missed: matvec_100M_q4 is 3.00 times as fast as matvec_100M_f32 (target 4).",
                "Met: matvec_100M_q4_g128 is 4.50 times as fast as matvec_100M_f32 (target 4).",
            ],
        )

    def test_a_limit_that_was_beaten_is_doubted(self) -> None:
        summary = targets.summary([row("axpy_64K", {WEFT: 1, LIMIT: 2})])
        self.assertIn("Doubtful limits, which weft beat by over a tenth: axpy_64K 0.50.", summary)

    def test_markdown(self) -> None:
        text = report.markdown([row("a", {WEFT: 2, "jax": 1, "gonum": 3, LIMIT: 0.5})], ["Lost."], ["Here."])
        heading, rule, line, *rest = (
            [cell.strip() for cell in each.split("|")] for each in text.splitlines()
        )
        self.assertEqual(
            line[1:-1], ["a", "2.00 s", "1.00 s", "jax", "2.00", "3.00 s", "gonum", "500 ms", "4.00"]
        )
        self.assertEqual((len(heading), len(rule)), (len(line), len(line)))
        self.assertEqual(rest, [[""], ["- Lost."], [""], ["Here."]])

    def test_bars_go_left_for_a_win_and_right_for_a_loss(self) -> None:
        rows = [row("gelu_1M", {WEFT: 1, "jax": 4}), row("sort_1M", {WEFT: 2, "jax": 1}), row("pmap_3", {})]
        bars = ElementTree.fromstring(chart.svg(rows)).findall("{*}rect")
        self.assertEqual(
            [(float(bar.attrib["x"]) - chart.ONE, float(bar.attrib["width"])) for bar in bars],
            [(-2 * chart.OCTAVE, 2 * chart.OCTAVE), (0, chart.OCTAVE)],
        )

    def test_limits(self) -> None:
        for name, job in {
            "axpy_64K": f"move 2 {4 * 65536} 1",
            "sum_1Mx4_ax1": f"move 1 {16 << 20} 4",
            "sum_1Mx4_ax0": f"move 1 {16 << 20} 0",
            "matvec_4096": f"move 1 {4 * 4096 * 4097} 0",
            "matmul_1024_f64": f"fma {1024**3} 8 0",
            "matmul_ABT": f"fma {512 * 768 * 640} 4 0",
            "sort_1M": None,
        }.items():
            self.assertEqual(limits.job(CASES[name]), job, name)
        self.assertTrue(all(map(limits.job, select(targets.BANDWIDTH_BOUND))))


class ResultsTest(unittest.TestCase):
    def test_ratio_is_to_the_fastest_peer_at_its_better_allocator(self) -> None:
        row = results().row("a")
        self.assertEqual(row.weft, Figure(1e-3, [3e-3, 1e-3, 5e-4], 1e-7, "default"))
        self.assertEqual((row.fastest, row.peers["jax"].allocator, row.ratio), ("jax", "tuned", 0.25))

    def test_failure_in_one_round_leaves_no_figure(self) -> None:
        row = results().row("b")
        self.assertEqual((row.weft, row.ratio, row.failed), (None, None, {WEFT: "wrong result"}))

    def test_json_keeps_every_peer(self) -> None:
        line = json.loads(report.json_lines([results().row("a")]))
        self.assertEqual({name: f["time"] for name, f in line["peers"].items()}, {"jax": 4e-3, "numpy": 5e-3})

    def test_table(self) -> None:
        self.assertEqual(
            report.table([results().row(case) for case in "abc"]).splitlines(),
            [
                "case     weft  fastest peer        ratio",
                "a     1.00 ms       4.00 ms  jax*  0.250",
                "b      failed       1.00 µs  jax",
                "c",
                "* with the tuned allocator.",
            ],
        )

    def test_a_process_that_dies_fails_one_case_and_starts_again(self) -> None:
        program = """
import sys
for line in sys.stdin:
    print("noise")
    answers = {"a": '{"case": "a", "best": 1, "median": 2}', "b": "{}"}
    print(answers.get(line.strip()) or sys.exit(3), flush=True)
"""
        with closing(Contender("peer", "default", [sys.executable, "-c", program], {})) as contender:
            self.assertEqual(
                [contender.turn(case) for case in "abca"],
                [Sample("a", 1, 2), None, Sample("c", failed="exit status 3"), Sample("a", 1, 2)],
            )
