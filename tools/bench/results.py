# SPDX-License-Identifier: GPL-2.0
"""Reads records, "KIND contender=NAME load=NAME KEY=NUMBER ...", and pools repeats."""

import math
import statistics
from dataclasses import dataclass
from pathlib import Path

from lab.host import LabError

from .plan import CONTENDERS, INSTRUCTIONS, MEASURES

# A counting guest's clock leaps over idle time, which would pass for instructions.
_LEAST_BUSY = 0.97
# What is serial for a connection.  Stock has a CQ for each queue, and we have one for both.
STAGES = {"send_lock": "Client's send lock", "client_cq": "Client's CQ",
          "client_send_cq": "Its CQ for Sends", "server_cq": "Server's CQ",
          "server_send_cq": "Its CQ for Sends"}


@dataclass(frozen=True)
class Figure:
    runs: list[float]

    @property
    def median(self) -> float:
        return statistics.median(self.runs)

    @property
    def noise(self) -> float:
        """Half the range of the runs, as a share of their median."""
        return (max(self.runs) - min(self.runs)) / 2 / self.median if self.median else 0


class Results:
    def __init__(self, files: list[Path]) -> None:
        # By measure, load, contender and key.
        self._figures: dict[str, dict[str, dict[str, dict[str, Figure]]]] = {}
        self.doubts: list[str] = []
        for file in files:
            for number, line in enumerate(file.read_text(errors="replace").splitlines(), 1):
                try:
                    if line.strip() and not line.startswith("#"):
                        self._add(line)
                except (ValueError, KeyError) as error:
                    raise LabError(f"{file}:{number}: not a record: {error}") from error
        if not self._figures:
            raise LabError("there are no records")

    def _add(self, line: str) -> None:
        measure, *words = line.split()
        counted_apart = measure == "wake-ups"
        if measure not in MEASURES and not counted_apart or not line.isprintable():
            raise ValueError(repr(line[:40]))
        fields = dict(word.split("=") for word in words)
        load, contender = fields.pop("load"), fields.pop("contender")
        values = {key: float(value) for key, value in fields.items()}
        if not all(map(math.isfinite, values.values())):
            raise ValueError("a figure is not finite")
        if measure in (*INSTRUCTIONS, "speed", "clock", "saturation") and "iops" not in values:
            raise KeyError("iops")
        if values.get("iops", 1) <= 0:
            raise ValueError("no I/O was done")
        if measure in INSTRUCTIONS or measure == "crowd" and "iops" in values:
            # A nanosecond is an instruction, and an adapter would do the copying.
            values["instructions"] = 1e9 / values["iops"] - values.get("copy_ns", 0)
            if values["instructions"] <= 0:
                raise ValueError("the copying took longer than the I/O")
            values["iops"] = 1e9 / values["instructions"]
            if measure != "lone" and values.get("busy", 1) < _LEAST_BUSY:
                self.doubts.append(f"{contender}, {load}: the guest was busy for only "
                                   f"{values['busy']:.0%} of the instructions shown")
        elif measure == "clock":
            # An adapter would copy beside the processors, and not on their time.
            values["iops"] = 1e9 / (1e9 / values["iops"] - values.get("copy_ns", 0))
        elif measure == "serial":
            values = {stage: values[f"{stage}_cycles"] / timed * values[f"{stage}_units"]
                      for stage in STAGES if (timed := values.get(f"{stage}_timed"))}
        elif measure == "speed" and "busy" in values:
            values["client_cpu_ns"] = 1e9 * values["busy"] / values["iops"]
        figures = self._figures.setdefault("lone" if counted_apart else measure, {})
        for key, value in values.items():
            of_contender = figures.setdefault(load, {}).setdefault(contender, {})
            of_contender.setdefault(key, Figure([])).runs.append(value)

    def loads(self, measure: str) -> list[str]:
        return list(self._figures.get(measure, {}))

    def contenders(self, measure: str) -> list[str]:
        """Ours under another name, then the usual ones in their order."""
        found = dict.fromkeys(n for load in self._figures.get(measure, {}).values() for n in load)
        return [n for n in found if n not in CONTENDERS] + [n for n in CONTENDERS if n in found]

    def get(self, measure: str, load: str, contender: str, key: str) -> Figure | None:
        return self._figures.get(measure, {}).get(load, {}).get(contender, {}).get(key)

    def ratio(self, measure: str, load: str, contender: str, other: str) -> float | None:
        """A contender's throughput as a multiple of another's."""
        ours, theirs = (self.get(measure, load, name, "iops") for name in (contender, other))
        return ours.median / theirs.median if ours and theirs else None

    def as_json(self) -> list[dict[str, object]]:
        return [{"measure": measure, "load": load, "contender": contender,
                 "figures": {key: {"median": figure.median, "runs": figure.runs}
                             for key, figure in figures.items()}}
                for measure, loads in self._figures.items()
                for load, contenders in loads.items()
                for contender, figures in contenders.items()]
