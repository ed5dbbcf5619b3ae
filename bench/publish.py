"""Writes a run's figures under their marks in the README and the manual, and draws the chart."""

import re
from pathlib import Path
from statistics import geometric_mean

from peers import PEERS
from report import (
    BASELINE,
    US,
    Race,
    Results,
    by_work,
    figure_rows,
    race_rows,
    survey_rows,
    table,
    with_headings,
)

import fastsplit.plot
from fastsplit.plot._canvas import save_picture

ROOT = Path(__file__).parent.parent
TARGET_HEADINGS = ("Must / goal", "Target")
WORKS = {"split": "Split", "tree": "Full tree", "forest": "Forest"}


def peer_ratio(races: list[Race], exact: bool) -> float | None:
    peers = [
        name
        for name, peer in PEERS.items()
        if peer.exact == exact and all(name in r.seconds for r in races)
    ]
    return max((geometric_mean(race.ratio(name) for race in races) for name in peers), default=None)


def headline(results: Results) -> dict[str, dict[str, float]]:
    """For each work: the real classification sets, their best and worst, and the generated one."""
    rows = {}
    for work, title in WORKS.items():
        races = {
            case: race
            for (case, criterion), race in by_work(results)[work].items()
            if criterion == "gini"
        }
        real = sorted(
            (case for case in races if races[case].real), key=lambda case: races[case].ratio()
        )
        groups = {
            "real, geometric mean": real,
            f"weakest real ({real[0]})": real[:1],
            f"strongest real ({real[-1]})": real[-1:],
            "100,000 by 20, generated": ["1e5"],
        }
        for name, cases in groups.items():
            chosen = [races[case] for case in cases]
            ratios = {
                US: geometric_mean(race.ratio() for race in chosen),
                "fastest exact peer": peer_ratio(chosen, exact=True),
                "fastest binned peer": peer_ratio(chosen, exact=False),
            }
            rows[f"{title}: {name}"] = {who: ratio for who, ratio in ratios.items() if ratio}
    return rows


def fill(page: str, mark: str, rows: list[list[str]]) -> None:
    """Targets stay in the benchmarks' own report."""
    rows = list(
        zip(*(c for c in zip(*rows, strict=True) if c[0] not in TARGET_HEADINGS), strict=True)
    )
    path, start = ROOT / page, f"<!-- {mark} -->\n"
    lines = "".join(f"{line}\n" for line in table(rows))
    text, n = re.subn(f"{start}(\\|.*\n)*", lambda _: start + lines, path.read_text("utf-8"))
    assert n == 1, f"{page} has no {start}"
    path.write_text(text, "utf-8")


def publish(results: Results) -> None:
    """Whatever the run left out stays as it is."""
    works = by_work(results)
    for work, races in works.items():
        fill("docs/performance.md", work, race_rows(work, races))
    for mark, rows in results.tables.items():
        fill("docs/performance.md", mark, with_headings(rows.values()))
    if results.figures:
        fill("docs/performance.md", "other figures", figure_rows(results))
    if results.survey:
        fill("docs/performance.md", "survey", survey_rows(results))
    if works.keys() >= WORKS.keys():
        ratios = headline(results)
        save_picture(
            fastsplit.plot.speed_ratios(ratios, baseline=BASELINE), ROOT / "docs/figures/speed.png"
        )
        means = {case.partition(":")[0]: row for case, row in ratios.items() if "mean" in case}
        weakest = [row[US] for case, row in ratios.items() if "weakest" in case]
        rows = [
            [work, f"{row[US]:.3g}", f"{least:.3g}", f"{row['fastest exact peer']:.2g}"]
            for (work, row), least in zip(means.items(), weakest, strict=True)
        ]
        fill(
            "README.md",
            "headline",
            [["", "fastsplit", "On its weakest set", "Fastest exact peer"], *rows],
        )
