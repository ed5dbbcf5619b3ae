"""The closing tables: each case's ratios beside their targets."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import geometric_mean

from cases import FORMS

US, BASELINE, READ = "fastsplit", "scikit-learn", "X.max()"

# (work, case): the least ratio to scikit-learn that we accept, and the one that we aim for
TARGETS = {
    ("split", "real"): (25, 40),
    ("split", "1e5"): (80, 150),
    ("split", "1e6"): (100, 200),
    ("split", "1e5, 10 classes"): (60, 120),
    ("split", "skewed"): (35, 60),
    ("split", "integers"): (35, 60),
    ("split", "noise"): (35, 60),
    ("split", "cancer"): (25, 50),
    ("split", "tiny"): (30, None),
}
LEAST_ON_ANY_REAL_SET = {"split": 10}


@dataclass
class Race:
    cells: int = 0
    real: bool = False
    seconds: dict[str, float] = field(default_factory=dict)

    def ratio(self, contender: str = US) -> float:
        return self.seconds[BASELINE] / self.seconds[contender]


@dataclass
class Results:
    # by work, case and criterion
    races: dict[tuple[str, str, str], Race] = field(default_factory=lambda: defaultdict(Race))
    # what was measured, the figure, and its target
    figures: list[tuple[str, float, str, float]] = field(default_factory=list)


def table(rows: list[list[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in [rows[0], ["-" * width for width in widths], *rows[1:]]:
        yield "| " + " | ".join(map(str.ljust, row, widths)) + " |"


def against(ratio: float, must: float | None, goal: float | None = None) -> str:
    if must is None:
        return ""
    return f"{must:.0f}" + (f" / {goal}" if goal else "") + (" SHORT" if ratio < must else "")


def fastest_peer(races: list[Race]) -> str:
    peers = set.intersection(*(set(race.seconds) for race in races)) - {READ}
    ratios = {p: geometric_mean(r.ratio(p) for r in races) for p in peers if not p.startswith(US)}
    best = max(ratios, key=ratios.__getitem__)
    return f"{ratios[best]:.1f} ({best})"


def race_rows(work: str, races: dict[tuple[str, str], Race]) -> Iterator[list[str]]:
    yield [
        "Case",
        "ms",
        "ns per cell",
        "X.max()",
        "Ratio",
        "Entropy's",
        "Entropy / Gini",
        "Must / goal",
        "Best peer's ratio",
    ]
    real = []
    for (case, criterion), race in races.items():
        if criterion == "entropy":
            continue
        entropy, seconds = races.get((case, "entropy")), race.seconds[US]
        ratios = [race.ratio(), *([entropy.ratio()] if entropy else [])]
        targets = TARGETS.get((work, case), (None, None))
        if race.real and entropy:
            real.append((race, entropy))
            targets = (LEAST_ON_ANY_REAL_SET.get(work), None)
        if case in FORMS and ("1e5", "gini") in races:
            targets = (races["1e5", "gini"].ratio() / 2, None)
        yield [
            case, f"{1e3 * seconds:.3g}", f"{1e9 * seconds / race.cells:.2f}",
            f"{1e9 * race.seconds[READ] / race.cells:.2f}" if READ in race.seconds else "",
            f"{ratios[0]:.0f}", f"{ratios[1]:.0f}" if entropy else "",
            f"{entropy.seconds[US] / seconds:.2f}" if entropy else "",
            against(min(ratios), *targets), fastest_peer([race]),
        ]  # fmt: skip
    if real:
        ratios = [geometric_mean(pair[i].ratio() for pair in real) for i in range(2)]
        slower = geometric_mean(entropy.seconds[US] / gini.seconds[US] for gini, entropy in real)
        yield [
            "real, geometric mean", "", "", "", f"{ratios[0]:.0f}", f"{ratios[1]:.0f}",
            f"{slower:.2f}",
            against(min(ratios), *TARGETS.get((work, "real"), (None, None))),
            fastest_peer([gini for gini, _ in real]),
        ]  # fmt: skip


def summary(results: Results) -> Iterator[str]:
    by_work: dict[str, dict[tuple[str, str], Race]] = defaultdict(dict)
    for (work, case, criterion), race in results.races.items():
        if {US, BASELINE} <= set(race.seconds):
            by_work[work][case, criterion] = race
    for work, races in by_work.items():
        yield f"\n{work}: a ratio is scikit-learn's time over the contender's, on one thread\n"
        yield from table(list(race_rows(work, races)))
    if results.figures:
        rows = [["Measure", "Figure", "Target"]]
        for name, figure, relation, target in results.figures:
            met = figure >= target if relation == "at least" else figure <= target
            rows.append(
                [name, f"{figure:.3g}", f"{relation} {target:g}" + ("" if met else " SHORT")]
            )
        yield ""
        yield from table(rows)
