"""Writes a run's figures under their marks in the README and the manual, and draws the chart."""

import re
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean

from peers import PEERS
from report import (
    MISSED,
    US,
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
KINDS = {"gini": "classes", "squared_error": "regression"}
SUMMARIES = {"Weakest set": min, "Geometric mean": geometric_mean, "Strongest set": max}


def headline(results: Results) -> dict[str, list[float]]:
    """For each work and kind of target, each real set's ratio to its fastest peer. That is an exact
    one, except for boosting."""
    rows = defaultdict(list)
    for work, title in WORKS.items():
        for (_, criterion), race in by_work(results)[work].items():
            if race.real and criterion in KINDS:
                peers = [
                    own for name, own in race.seconds.items() if name in PEERS and PEERS[name].exact
                ]
                rows[f"{title}, {KINDS[criterion]}"].append(min(peers) / race.seconds[US])
    rows |= {f"Boosting, {KINDS[kind]}": own for kind, own in results.boosting.items()}
    order = [
        f"{title}, {kind}" for title in [*WORKS.values(), "Boosting"] for kind in KINDS.values()
    ]
    return {name: rows[name] for name in order}


def fill(page: str, mark: str, rows: list[list[str]]) -> None:
    """Targets stay in the benchmarks' own report."""
    rows = list(
        zip(*(c for c in zip(*rows, strict=True) if c[0] not in TARGET_HEADINGS), strict=True)
    )
    path, start = ROOT / page, f"<!-- {mark} -->\n"
    rows = [[cell.removesuffix(MISSED) for cell in row] for row in rows]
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
        page = "docs/limits.md" if mark == "scaling" else "docs/performance.md"
        fill(page, mark, with_headings(rows.values()))
    for mark, figures in results.figures_by_mark.items():
        fill("docs/performance.md", mark, figure_rows(figures))
    if results.survey:
        fill("docs/performance.md", "survey", survey_rows(results))
    if works.keys() >= WORKS.keys() and results.boosting:
        ratios = {
            name: {heading: summary(own) for heading, summary in SUMMARIES.items()}
            for name, own in headline(results).items()
        }
        chart = fastsplit.plot.speed_ratios(ratios, baseline="the fastest peer")
        save_picture(chart, ROOT / "docs/figures/speed.png")
        rows = [[name, *(f"{x:.1f}" for x in own.values())] for name, own in ratios.items()]
        fill("README.md", "headline", [["", *SUMMARIES], *rows])
