import csv
import math
import re
from base64 import b64decode
from dataclasses import replace
from html.parser import HTMLParser
from io import BytesIO
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from pcl_ga.core.cloud import Cloud
from pcl_ga.datasets.dataset import Dataset, View
from pcl_ga.descriptors import load_recipe
from pcl_ga.errors import InputError
from pcl_ga.evolution.families import Gene
from pcl_ga.evolution.history import History, Record, Score
from pcl_ga.evolution.run import Run
from pcl_ga.evolution.thesis.families import ThesisFamily
from pcl_ga.recognition.evaluation import Evaluation, Fold
from pcl_ga.report.labels import label_points
from pcl_ga.report.pages import write_comparison, write_evolution_report
from pcl_ga.report.style import styled_figure

pytestmark = pytest.mark.filterwarnings("error")

SPLIT = "recording 2 held out"
AWKWARD = ["<b>x</b>", "=1+1", "$x_$", '"><script>a', "{{ 7*7 }}", "杯子"]
QUERIES = 4  # an object; it has one gallery view more


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.texts, self.rows = [], [], [], []
        self._in_cell = False
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.sources += [value for key, value in attributes if key in ("src", "href")]
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")
            self._in_cell = True

    def handle_endtag(self, tag):
        self._in_cell &= tag not in ("td", "th")

    def handle_data(self, data):
        self.texts.append(data)
        if self._in_cell:
            self.rows[-1][-1] += data.strip()

    def images(self, kind):
        start = f"data:image/{kind};base64,"
        return [b64decode(s.removeprefix(start)) for s in self.sources if s.startswith(start)]

    @property
    def chart_texts(self):
        return [list(ElementTree.fromstring(svg).itertext()) for svg in self.images("svg+xml")]

    @property
    def text(self):
        return re.sub(r"\s+", " ", "".join(self.texts))


def dataset_of(names):
    """Object i is a square whose red is 40 i, modulo 256."""
    square = np.c_[np.indices((12, 12)).reshape(2, -1).T / 200, np.ones(144)]
    views = []
    for number, name in enumerate(names):
        cloud = Cloud.from_arrays(square, np.tile((40 * number % 256, 0, 0), (144, 1)))
        views += [View(cloud, name, names[number // 2 * 2])] * (QUERIES + 1)
    return Dataset(views, names[0])


def evaluation_of(dataset, mistakes=(), name="ours", preset="v4a", split=SPLIT):
    """`mistakes` holds (true object, answer, how many times)."""
    answers = np.repeat(np.arange(len(dataset.objects)), QUERIES).reshape(-1, QUERIES)
    for true, answer, count in mistakes:
        answers[true, :count] = answer
    queries = np.flatnonzero(np.arange(len(dataset)) % (QUERIES + 1))
    fold = Fold(split, queries, answers.ravel() * (QUERIES + 1), np.ones(len(queries), np.float32))
    recipe = load_recipe(preset).model_copy(update={"name": name})
    return Evaluation(recipe, dataset, (fold,), seconds=9.87, seconds_per_cloud=0.00123)


def run_of(evaluations, generations=3, has_front=False):
    genes = (Gene("bins", range(8, 65)), Gene("$x_$", (False, True)), Gene("fixed", ("only",)))
    family = ThesisFamily("<b>x</b>", genes, "v4a", lambda **genes: load_recipe("v4a"))
    history = History()
    for generation in range(generations):
        members = [(10 + generation, 1, 0), (generation, 0, 0)]
        history.populations.append(members)
        for member, loss in zip(members, (0.5 / (1 + generation), math.inf), strict=True):
            score = Score(loss, 30 - member[0], math.nan, cost=1 + member[0], seconds=0.1)
            history.records[member] = Record(member, generation, score)
    return Run(
        data=dataset_of(list("abcde")),
        family=family,
        history=history,
        winner=history.leaders()[-1],
        split=SPLIT if evaluations else "nothing held out",
        protocol="recordings",
        seed=0,
        stopped_because="it reached its last generation",
        evaluated=len(history.records),
        reused=0,
        seconds_per_evaluation=0.1,
        seconds=1,
        front=history.front() if has_front else (),
        evaluations=evaluations,
    )


def results_in(folder):
    with (folder / "results.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_a_comparison_shows_its_figures_ranked_with_their_split(tmp_path):
    dataset = dataset_of(list("abcde"))
    worse = evaluation_of(dataset, [(0, 1, 1), (2, 4, 3)], "shot", "shot")
    page = Page(write_comparison([worse, evaluation_of(dataset)], tmp_path))

    assert sorted(path.name for path in tmp_path.iterdir()) == ["report.html", "results.csv"]
    assert all(source.startswith(("data:", "#")) for source in page.sources)
    assert SPLIT in page.text
    low, high = worse.object_interval
    assert page.rows[1][:2] == ["ours", "0.0%"]
    assert page.rows[2][:5] == ["shotPCL", "20.0%", f"{low:.1f}–{high:.1f}", "", "15.0%"]
    assert page.rows[2][-2:] == ["704", "1.23 ms"]
    assert ["c", "", "", "1", "", "3"] in page.rows
    assert {"ours", "shot"} <= set(page.chart_texts[0])

    row = results_in(tmp_path)[0]
    assert [row[key] for key in ("descriptor", "split", "most_confused")] == ["shot", SPLIT, "c"]
    assert [float(row[key]) for key in ("object_error", "category_error")] == [20, 15]
    assert float(row["seconds_per_cloud"]) == 0.00123


def test_the_commonest_mistake_is_pictured_first_with_query_beside_match(tmp_path):
    evaluation = evaluation_of(dataset_of(list("abcde")), [(0, 1, 1), (2, 4, 3)])
    page = Page(write_comparison([evaluation], tmp_path))
    reds = [Image.open(BytesIO(jpeg)).getpixel((80, 80))[0] for jpeg in page.images("jpeg")]
    np.testing.assert_allclose(reds, [80, 160, 0, 40], atol=4)
    assert "3 of 4 views" in page.text


def test_results_of_different_splits_each_name_their_own(tmp_path):
    dataset = dataset_of(list("ab"))
    evaluations = [evaluation_of(dataset, split=split) for split in ("one split", "another")]
    page = Page(write_comparison(evaluations, tmp_path))
    assert "one split" in page.rows[1][0]
    assert "another" in page.rows[2][0]


def test_names_stay_text(tmp_path):
    dataset = dataset_of([*AWKWARD, "not UTF-8: \udcff"])
    evaluations = [evaluation_of(dataset, [(1, 0, 2), (6, 3, 1)], name) for name in AWKWARD]
    evaluations.append(evaluation_of(dataset, name="control\x01"))
    page = Page(write_comparison(evaluations, tmp_path))

    assert "script" not in page.tags
    assert "x" not in page.texts
    assert set(AWKWARD) <= set(page.texts)
    assert set(AWKWARD) <= set(page.chart_texts[0])
    row = results_in(tmp_path)[1]
    assert row["descriptor"] == row["most_confused"] == "'=1+1"
    assert row["mistaken_for"] == "<b>x</b>"


def test_with_300_objects_the_matrix_keeps_the_most_confused_and_every_count(tmp_path):
    dataset = dataset_of([f"thing_{number}" for number in range(300)])
    mistakes = [(true, true + 100, 1) for true in range(100)] + [(250, 299, 4), (100, 290, 1)]
    page = Page(write_comparison([evaluation_of(dataset, mistakes)], tmp_path))
    assert "the 24 most confused of 300" in page.text
    objects = page.rows[3:27]
    assert {"thing_250", "thing_299"} <= {row[0] for row in objects}
    assert all(sum(int(cell or 0) for cell in row[1:]) == QUERIES for row in objects)


def test_crowded_points_get_labels_that_do_not_overlap():
    points = np.random.default_rng(0).normal(0.5, 0.05, (26, 2))
    with styled_figure(10, 5.8) as figure:
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, 1), ylim=(0, 1))
        label_points(axes, points, [f"name{number}" for number in range(26)])
        boxes = [text.get_window_extent().shrunk(0.9, 0.9) for text in axes.texts]
    assert len(boxes) == 26
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


def test_an_evolution_report_has_the_search_the_test_and_the_recipe(tmp_path):
    evaluation = evaluation_of(dataset_of(list("abcde")), [(2, 4, 3)])
    page = Page(write_evolution_report(run_of([evaluation], has_front=True), tmp_path))
    times, generations, genes, front = page.chart_texts
    assert "ours" in times
    assert "Generation" in generations
    assert {"bins = 20", "$x_$ = yes", "fixed = only"} <= set(genes)
    assert "the front" in front
    assert page.rows[1][:2] == ["ours", "15.0%"]
    assert "Family <b>x</b>" in page.text
    assert 'measure = "hue_saturation"' in page.text


def test_a_run_tested_on_each_recording_says_which_search_gave_what(tmp_path):
    dataset = dataset_of(list("abcde"))
    tests = [evaluation_of(dataset, [(2, 4, n)], split=f"recording {n} held out") for n in (1, 2)]
    merged = replace(tests[0], folds=tests[0].folds + tests[1].folds)
    run = replace(run_of([]), evaluations=[merged], folds=tuple(run_of([one]) for one in tests))
    text = Page(write_evolution_report(run, tmp_path)).text
    assert "2 separate searches" in text
    assert "5.0% (recording 1 held out), 10.0% (recording 2 held out)" in text


def test_a_run_of_one_generation_with_nothing_held_out_claims_no_test_error(tmp_path):
    page = Page(write_evolution_report(run_of([], generations=1), tmp_path))
    assert len(page.chart_texts) == 2
    assert "nothing held out" in page.text
    assert not page.rows


def test_a_failure_leaves_the_earlier_report_as_it_was(tmp_path):
    evaluation = evaluation_of(dataset_of(list("ab")), [(0, 1, 1)])
    earlier = write_comparison([evaluation], tmp_path).read_bytes()
    gone = Dataset(replace(view, source=tmp_path / "gone.pcd") for view in evaluation.dataset)
    with pytest.raises(InputError, match=r"gone\.pcd"):
        write_comparison([replace(evaluation, dataset=gone)], tmp_path)
    with pytest.raises(InputError, match="nothing to compare"):
        write_comparison([], tmp_path)
    assert (tmp_path / "report.html").read_bytes() == earlier
