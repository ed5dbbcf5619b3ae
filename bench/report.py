"""The closing tables: each case's ratios beside their targets."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from statistics import geometric_mean
from typing import Any

from cases import FORMS

US, ESTIMATOR, BASELINE, READ = "fastsplit", "fastsplit estimator", "scikit-learn", "X.max()"
MISSED = " (missed)"

# (work, case): the least ratio to scikit-learn that we accept, and the one that we aim for
TARGETS = {
    ("split", "real"): (55, 100),
    ("split", "real regression"): (35, 70),
    ("split", "1e5"): (130, 300),
    ("split", "1e6"): (150, 400),
    ("split", "1e5, 10 classes"): (120, 300),
    ("split", "skewed"): (130, 300),
    ("split", "integers"): (60, 150),
    ("split", "noise"): (90, 200),
    ("split", "cancer"): (55, 120),
    ("split", "tiny"): (30, None),
    ("tree", "real"): (20, 35),
    ("tree", "real regression"): (8, 20),
    ("tree", "1e5"): (60, 120),
    ("tree", "1e5, 10 classes"): (28, 60),
    ("tree", "1e6"): (70, 200),
    ("tree", "cancer"): (28, 60),
    ("forest", "real"): (11, 20),
    ("forest", "real regression"): (9, 18),
    ("forest", "1e5"): (24, 50),
    ("extra trees", "real"): (4, 10),
}
LEAST_ON_ANY_SET = {
    ("split", "real"): 22,
    ("split", "real regression"): 18,
    ("tree", "real"): 7,
    ("tree", "real regression"): 4,
    ("forest", "real"): 4,
    ("forest", "real regression"): 5,
    ("extra trees", "real"): 2,
}

type Figure = tuple[str, float, str, float]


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
    figures: list[Figure] = field(default_factory=list)
    # the same, once it is known which table of the manual they belong to
    figures_by_mark: dict[str, list[Figure]] = field(default_factory=lambda: defaultdict(list))
    # by criterion, each real set's ratio for exact boosting
    boosting: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    # by its mark in the manual, a table's rows by their first cells
    tables: dict[str, dict[str, dict[str, str]]] = field(default_factory=lambda: defaultdict(dict))
    # entry point, input, our seconds, and each exact peer's
    survey: list[tuple[str, str, float, dict[str, float]]] = field(default_factory=list)


def table(rows: list[list[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in [rows[0], ["-" * width for width in widths], *rows[1:]]:
        yield "| " + " | ".join(map(str.ljust, row, widths, strict=True)) + " |"


def against(ratio: float, must: float | None, goal: float | None = None) -> str:
    if must is None:
        return ""
    return f"{must:.3g}" + (f" / {goal}" if goal else "") + (MISSED if ratio < must else "")


def fastest_peer(races: list[Race]) -> str:
    peers = set.intersection(*(set(race.seconds) for race in races)) - {READ}
    ratios = {p: geometric_mean(r.ratio(p) for r in races) for p in peers - {US, ESTIMATOR}}
    best = max(ratios, key=ratios.__getitem__)
    return f"{ratios[best]:.1f} ({best})" if len(ratios) > 1 else ""


def race_row(
    case: str, first: list[Race], entropy: list[Race], targets: tuple[Any, Any]
) -> dict[str, str]:
    """One case, or the geometric mean of several."""
    ours = geometric_mean(race.seconds[US] for race in first)
    ratios = {"Ratio": geometric_mean(race.ratio() for race in first)}
    if all(ESTIMATOR in race.seconds for race in first):
        ratios["Estimator's"] = geometric_mean(race.ratio(ESTIMATOR) for race in first)
    row = {"Case": case}
    if len(first) == 1:
        [race] = first
        row |= {"ms": f"{1e3 * ours:.3g}", "ns per cell": f"{1e9 * ours / race.cells:.2f}"}
        if READ in race.seconds:
            row[READ] = f"{1e9 * race.seconds[READ] / race.cells:.2f}"
    if entropy:
        ratios["Entropy's"] = geometric_mean(race.ratio() for race in entropy)
    row |= {name: f"{ratio:.3g}" for name, ratio in ratios.items()}
    if entropy:
        row["Entropy / Gini"] = f"{geometric_mean(r.seconds[US] for r in entropy) / ours:.2f}"
    return row | {
        "Must / goal": against(min(ratios.values()), *targets),
        "Best peer's": fastest_peer(first),
    }


def race_rows(work: str, races: dict[tuple[str, str], Race]) -> list[list[str]]:
    rows, groups = [], defaultdict(list)
    for (case, criterion), race in races.items():
        if criterion == "entropy":
            continue
        entropy = [races[case, "entropy"]] if (case, "entropy") in races else []
        targets = TARGETS.get((work, case), (None, None))
        if race.real:
            group = "real" if criterion == "gini" else "real regression"
            groups[group].append((race, entropy))
            targets = (LEAST_ON_ANY_SET.get((work, group)), None)
        if case in FORMS and ("1e5", "gini") in races:
            targets = (races["1e5", "gini"].ratio() / 2, None)
        rows.append(race_row(case, [race], entropy, targets))
    for group, real in groups.items():
        entropies = [race for _, entropy in real for race in entropy]
        targets = TARGETS.get((work, group), (None, None))
        rows.append(race_row(f"{group}, geometric mean", [r for r, _ in real], entropies, targets))
    return with_headings(rows)


def with_headings(rows: Collection[dict[str, str]]) -> list[list[str]]:
    headings = list(max(rows, key=len))
    return [headings, *([row.get(heading, "") for heading in headings] for row in rows)]


def survey_rows(results: Results) -> list[list[str]]:
    """Each entry point's time over that of the fastest peer that can do the job."""
    ratios = {
        (given, entry): min(peers.values()) / seconds
        for entry, given, seconds, peers in results.survey
    }
    inputs, entries = (list(dict.fromkeys(names)) for names in zip(*ratios, strict=True))
    return [["Input", *entries]] + [
        [
            given,
            *(
                f"{ratios[given, entry]:.3g}" if (given, entry) in ratios else ""
                for entry in entries
            ),
        ]
        for given in inputs
    ]


def figure_rows(figures: list[Figure]) -> list[list[str]]:
    rows = [["Measure", "Figure", "Target"]]
    for name, figure, relation, target in figures:
        met = figure >= target if relation == "at least" else figure <= target
        rows.append([name, f"{figure:.3g}", f"{relation} {target:g}" + ("" if met else MISSED)])
    return rows


def by_work(results: Results) -> dict[str, dict[tuple[str, str], Race]]:
    """The races that have a ratio, by work and then by case and criterion."""
    works: dict[str, dict[tuple[str, str], Race]] = defaultdict(dict)
    for (work, case, criterion), race in results.races.items():
        if {US, BASELINE} <= set(race.seconds):
            works[work][case, criterion] = race
    return works


def summary(results: Results) -> Iterator[str]:
    for work, races in by_work(results).items():
        yield f"\n{work}: a ratio is scikit-learn's time over the contender's, on one thread\n"
        yield from table(race_rows(work, races))
    for mark, rows in results.tables.items():
        yield f"\n{mark}\n"
        yield from table(with_headings(rows.values()))
    if results.survey:
        yield "\nsurvey: a ratio is the fastest exact peer's time over ours, on one thread\n"
        yield from table(survey_rows(results))
    for mark, figures in results.figures_by_mark.items():
        yield f"\n{mark}\n"
        yield from table(figure_rows(figures))
