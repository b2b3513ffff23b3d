# SPDX-License-Identifier: GPL-2.0
"""From records to verdicts, tables and the chart."""

import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

from bench import chart, tables
from bench.results import Results
from lab.host import LabError


def results(*lines: str) -> Results:
    with tempfile.NamedTemporaryFile("w") as file:
        print(*lines, sep="\n", file=file, flush=True)
        return Results([Path(file.name)])


def runs(measure: str, contender: str, *rates: float) -> list[str]:
    return [f"{measure} contender={contender} load=read-1m-q4 iops={rate}" for rate in rates]


class Report(unittest.TestCase):
    def test_a_target_is_not_met_by_rounding(self) -> None:
        for rate, verdict in ((99.99, "NO"), (100, "yes")):
            text = tables.report(results(*runs("instructions", "ours", rate),
                                         *runs("instructions", "stock", 100)))
            self.assertRegex(text, rf"1\.0 \| +{verdict} ")

    def test_the_adapters_copying_is_not_counted(self) -> None:
        found = results("instructions contender=ours load=stat iops=1000 copy_ns=500000",
                        "instructions contender=stock load=stat iops=500 copy_ns=500000")
        self.assertAlmostEqual(found.ratio("instructions", "stat", "ours", "stock") or 0, 3)

    def test_only_a_loss_beyond_the_noise_is_listed(self) -> None:
        text = tables.report(results(*runs("speed", "stock", 95, 100, 105),
                                     *runs("speed", "ours", 96, 96, 96),
                                     *runs("speed", "our-server", 90, 90, 90)))
        losses = text.partition("Slower than")[2].partition("###")[0]
        self.assertRegex(losses, r"our-server \| +10\.0% \| +5\.0%")
        self.assertNotIn("ours", losses)

    def test_idle_time_casts_doubt_on_an_instruction_count(self) -> None:
        record = "instructions contender=ours load=stat iops=1000 busy="
        self.assertIn("Doubtful", tables.report(results(f"{record}0.9")))
        self.assertNotIn("Doubtful", tables.report(results(f"{record}1")))

    def test_bad_records_are_refused_by_line(self) -> None:
        start = "speed contender=a load=b"
        for line in ("nonsense", "speed iops=1", start, f"{start} iops=0", f"{start} iops=nan",
                     f"{start} iops=null", f"{start} iops", f"{start}\x1b iops=1"):
            with self.subTest(line), self.assertRaisesRegex(LabError, ":2: not a record"):
                results("# a comment", line)

    def test_bars_are_to_scale_and_names_stay_text(self) -> None:
        picture = chart.draw(results(*runs("speed", "<b>&", 200), *runs("speed", "stock", 100)))
        shapes = list(ElementTree.fromstring(picture or ""))
        self.assertIn("<b>&", [shape.text for shape in shapes])
        wide, narrow = (float(shape.attrib["width"]) for shape in shapes[1:]
                        if shape.tag.endswith("rect"))
        self.assertAlmostEqual(wide / narrow, 2)
