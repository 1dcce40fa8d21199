"""The look that every plot shares, and the way from a figure to a file."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

from pcl_ga.io.atomic import require_ending, written_whole
from pcl_ga.io.source import PathLike

INK, MUTED, RULE = "#1c2430", "#5d6877", "#e1e5eb"
BLUE, PALE_BLUE, ORANGE, GREY = "#2563b8", "#bcd2f0", "#d9691f", "#9aa4b2"
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a name such as $x_$ stays text
    "text.color": INK,
    "font.size": 9.5,
    "axes.edgecolor": GREY,
    "axes.labelcolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 9.5,
    "axes.axisbelow": True,
    "grid.color": RULE,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "legend.frameon": False,
    "svg.fonttype": "none",  # the browser draws the text, in any script
    "svg.hashsalt": "pcl_ga",  # the same results give the same bytes
}


@contextmanager
def styled_figure(width: float, height: float) -> Iterator[Figure]:
    """A figure of so many inches. Save it inside the block, where the user's own style is off."""
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield Figure((width, height))


def save_png(figure: Figure, path: PathLike, dpi: float) -> None:
    require_ending(path, ".png")
    with written_whole(path) as temporary:
        figure.savefig(temporary, format="png", dpi=dpi, pil_kwargs={"compress_level": 3})


def shortened(name: str, length: int = 32) -> str:
    """A name as one printable line. Its middle goes, as names often differ only at the end."""
    text = "".join(character if character.isprintable() else "?" for character in name)
    return text if len(text) <= length else f"{text[: length // 2]}…{text[1 - length // 2 :]}"
