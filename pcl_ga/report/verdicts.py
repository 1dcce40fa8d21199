"""The chart of how many views are named rightly, against how many strangers are named."""

from collections.abc import Sequence

from matplotlib.ticker import StrMethodFormatter

from pcl_ga.recognition.evaluation import Evaluation
from pcl_ga.report.charts import WIDTH, as_svg, labelled_axes
from pcl_ga.report.style import shortened, styled_figure

MAX_CURVES = 8


def verdict_curves(evaluations: Sequence[Evaluation]) -> bytes:
    """An SVG, of the descriptors that name the most."""
    best = sorted(evaluations, key=lambda one: -(one.named_rightly or 0))[:MAX_CURVES]
    with styled_figure(WIDTH, 4) as figure:
        axes = labelled_axes(figure, "Strangers named, %", "Named rightly, %")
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
        return as_svg(figure)
