"""The charts of the reports, each as the bytes of an SVG."""

from collections.abc import Sequence
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter
from matplotlib.transforms import blended_transform_factory
from numpy.typing import ArrayLike

from pcl_ga.evolution.run import Run
from pcl_ga.recognition.evaluation import Evaluation
from pcl_ga.report.labels import label_points
from pcl_ga.report.style import BLUE, GREY, MUTED, ORANGE, PALE_BLUE, shortened, styled_figure

WIDTH = 10.0  # inches
GENES_ACROSS, GENE_HEIGHT = 4, 1.05
BLOCK_HEIGHT = 0.19
MAX_CURVES = 8
LOSS = "Loss, which the search minimises"
PANEL = "#f3f5f8"
FASTEST = 1e-3  # milliseconds; a log axis has no zero


def error_against_time(evaluations: Sequence[Evaluation]) -> bytes:
    times = np.maximum([1000 * each.seconds_per_cloud for each in evaluations], FASTEST)
    errors = np.array([each.object_error for each in evaluations])
    from_pcl = np.array([bool(each.recipe.baseline) for each in evaluations])
    with styled_figure(WIDTH, 3.2 + min(len(evaluations), 26) / 10) as figure:
        axes = _labelled_axes(figure, "Time to read and describe a view, ms", "Object error, %")
        _log_x(axes, times)
        top = max(1.12 * errors.max(), 1)
        axes.set_ylim(-0.04 * top, top)
        for chosen, marker, color, name in (
            (~from_pcl, "o", BLUE, "pcl_ga's histograms"),
            (from_pcl, "D", ORANGE, "PCL's descriptors"),
        ):
            axes.plot(times[chosen], errors[chosen], marker, c=color, ms=7, mec="w", label=name)
        names = [shortened(each.descriptor, 24) for each in evaluations]
        label_points(axes, np.c_[times, errors], names)
        if 0 < from_pcl.sum() < len(evaluations):
            _legend(axes)
        return _as_svg(figure)


def verdict_curves(evaluations: Sequence[Evaluation]) -> bytes:
    """Of the descriptors that name the most."""
    best = sorted(evaluations, key=lambda one: -(one.named_rightly or 0))[:MAX_CURVES]
    with styled_figure(WIDTH, 4) as figure:
        axes = _labelled_axes(figure, "Strangers named, %", "Named rightly, %")
        axes.set_xscale("symlog", linthresh=1, linscale=0.5)
        axes.set(xlim=(-0.05, 100), ylim=(0, 102), xticks=(0, 0.5, 1, 2, 5, 10, 20, 50, 100))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        lines = []
        for evaluation in best:
            named, strangers = evaluation.verdict_curve()
            lines += axes.plot(strangers, named)
            default = evaluation.strangers_named or 0, evaluation.named_rightly or 0
            axes.plot(*default, "o", color=lines[-1].get_color(), ms=7, mec="w")
        axes.legend(lines, [shortened(one.descriptor, 24) for one in best], loc="lower right")
        return _as_svg(figure)


def error_by_generation(run: Run) -> bytes:
    """With a second panel for the loss, where the search minimised that in the error's place."""
    panels = {"error": "Object error on the training views, %"}
    if any(record.score.loss != record.score.error for record in run.history.records.values()):
        panels["loss"] = LOSS
    with styled_figure(WIDTH, 3.6) as figure:
        for place, (score, name) in enumerate(panels.items()):
            axes = _labelled_axes(figure, "Generation", name, place, len(panels))
            values = [
                [getattr(run.history.records[member].score, score) for member in population]
                for population in run.history.populations
            ]
            _draw_search(axes, run, values)
            validation = [leader.score.validation_error for leader in run.history.leaders()]
            if score == "error" and np.isfinite(validation).any():
                axes.plot(*_steps(validation), color=ORANGE, label="the best, on validation views")
            axes.update_datalim([(0, 0)] if score == "error" else [])
            axes.autoscale_view()
        _legend(figure.axes[0])
        return _as_svg(figure)


def genes_by_generation(run: Run) -> bytes:
    """A small panel per gene. They share one Axes, as sixty would take seconds to draw."""
    genes, populations = run.family.genes, run.history.populations
    across = 3 if len(genes) in (3, 5, 6, 9) else GENES_ACROSS
    down = -(-len(genes) // across)
    spread = np.array([np.quantile(members, [0.25, 0.75], axis=0) for members in populations])
    leaders = np.array([members[0] for members in populations])
    with styled_figure(WIDTH, GENE_HEIGHT * down) as figure:
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, across), ylim=(-down, 0))
        axes.set_axis_off()
        for place, gene in enumerate(genes):
            row, column = divmod(place, across)
            left, width, floor, height = column + 0.22, 0.73, -row - 0.86, 0.56
            scale = height / max(len(gene.values) - 1, 1)
            steps, best = _steps(floor + scale * leaders[:, place])
            _, band = _steps(floor + scale * spread[:, :, place])
            x = left + width * (steps + 0.5) / len(populations)
            frame = (floor - 0.04, floor + height + 0.04)
            axes.fill_between([left, left + width], *frame, color=PANEL, lw=0)
            axes.fill_between(x, band[:, 0], band[:, 1], color=PALE_BLUE, lw=0)
            axes.plot(x, best, color=BLUE)
            axes.plot(x[-1], floor + scale * run.winner.chromosome[place], "o", color=ORANGE, ms=5)
            title = f"{shortened(gene.name, 26)} = {_in_words(run.parameters[gene.name])}"
            axes.text(left, frame[1] + 0.05, title, size=8.5)
            for y, value in (floor, gene.values[0]), (floor + height, gene.values[-1]):
                end = shortened(_in_words(value), 9)
                axes.text(left - 0.015, y, end, size=7.5, color=MUTED, ha="right", va="center")
        return _as_svg(figure)


def blocks_by_generation(run: Run) -> bytes:
    """A row for each of the winner's blocks, and for those of the first leader that it lost."""
    populations, won = run.history.populations, run.winner.chromosome
    codes = [*won, *(code for code in populations[0][0] if code not in won)]
    shares = {
        code: [np.mean([code in one for one in members]) for members in populations]
        for code in codes
    }
    codes.sort(key=lambda code: (code not in won, np.argmax(np.array(shares[code]) > 0)))
    height = 0.6 + BLOCK_HEIGHT * len(codes)
    with styled_figure(WIDTH, height) as figure:
        axes = figure.add_axes((0.6, 0.52 / height, 0.385, 1 - 0.6 / height), xlabel="Generation")
        colors = LinearSegmentedColormap.from_list("", [PANEL, BLUE])
        values = [shares[code] for code in codes]
        axes.imshow(values, colors, vmin=0, vmax=1, aspect="auto", interpolation="none")
        axes.set_yticks([])
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        beside = blended_transform_factory(figure.transFigure, axes.transData)
        for row, code in enumerate(codes):
            (block,) = run.family.recipe((code,)).joint
            cells = " × ".join(map(str, block.bins))
            for x, text in (0.005, block.name), (0.27, cells), (0.33, block.region):
                style = {} if code in won else {"color": MUTED, "style": "italic"}
                axes.text(x, row, text, style, size=8.5, va="center", transform=beside)
        return _as_svg(figure)


def error_against_cost(run: Run) -> bytes:
    scored = [record for record in run.history.records.values() if np.isfinite(record.score.loss)]
    with styled_figure(WIDTH, 4) as figure:
        for place, (score, name) in enumerate({"loss": LOSS, "error": "Training error, %"}.items()):
            axes = _labelled_axes(
                figure, "Estimated time to read and describe a view, ms", name, place, 2
            )
            tried, front, winner = (
                np.array([(r.score.cost, getattr(r.score, score)) for r in records]).T
                for records in (scored, run.front, [run.winner])
            )
            axes.plot(*tried, ".", color=GREY, ms=4, alpha=0.5, rasterized=True, label="tried")
            line = "-" if score == "loss" else ""
            axes.plot(*front, f"o{line}", color=BLUE, ms=4, ds="steps-post", label="the front")
            axes.plot(*winner, "*", color=ORANGE, ms=15, mec="w", label="the winner")
        _legend(figure.axes[0])
        return _as_svg(figure)


def _in_words(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.3g}" if isinstance(value, float) else shortened(str(value), 20)


def _draw_search(axes: Axes, run: Run, values: list[list[float]]) -> None:
    with np.errstate(invalid="ignore"):  # a recipe that failed has an infinite loss
        x, band = _steps([np.quantile(members, [0.25, 0.75]) for members in values])
    best = [members[0] for members in values]
    axes.plot(*_steps(best), color=BLUE, lw=2, label="the best")
    axes.fill_between(x, band[:, 0], band[:, 1], color=PALE_BLUE, lw=0, label="the middle half")
    if (born := run.winner.generation) < len(best):
        members = run.history.populations[born]
        if run.winner.chromosome in members:
            value = values[born][members.index(run.winner.chromosome)]
            axes.plot(born, value, "*", color=ORANGE, ms=15, mec="w", label="the winner", zorder=3)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    axes.set_xlim(x[0], x[-1])


def _steps(values: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """A level for each generation, centred on its number, so that a lone generation shows too."""
    levels = np.repeat(values, 2, axis=0)
    return (np.arange(len(levels)) + 1) // 2 - 0.5, levels


def _labelled_axes(
    figure: Figure, x_name: str, y_name: str, place: int = 0, panels: int = 1
) -> Axes:
    """Margins are fixed, which takes half the time of a layout engine."""
    bottom, top = 0.52 / figure.get_figheight(), 0.36 / figure.get_figheight()
    axes = figure.add_axes((place / panels + 0.07, bottom, 1 / panels - 0.085, 1 - bottom - top))
    axes.set(xlabel=x_name, ylabel=y_name)
    axes.grid()
    return axes


def _log_x(axes: Axes, values: np.ndarray) -> None:
    finite = values[np.isfinite(values)]
    room = max(1.5, np.sqrt(10 * finite.min() / finite.max()))  # a decade at least
    low, high = finite.min() / room, finite.max() * room
    axes.set(xscale="log", xlim=(low, high))
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 3000 * low else (1,)))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())


def _legend(axes: Axes) -> None:
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, borderaxespad=0.2)


def _as_svg(figure: Figure) -> bytes:
    content = BytesIO()
    figure.savefig(content, format="svg", dpi=150, metadata={"Date": None})
    return content.getvalue()
