"""Which objects are followed, under which ids, and when and where the detector is asked again."""

from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations, count

import numpy as np

from pcl_ga.core.cloud import Cloud
from pcl_ga.core.transforms import Poses, norms
from pcl_ga.core.voxels import Mask
from pcl_ga.detection.detector import Search, stages
from pcl_ga.detection.hypothesis import PoseHypothesis
from pcl_ga.detection.naming import detection_of
from pcl_ga.detection.results import Detection
from pcl_ga.detection.settings import Settings
from pcl_ga.detection.targets import Targets
from pcl_ga.errors import InputError
from pcl_ga.pose.frame import Frame
from pcl_ga.pose.outline import Window, window_of
from pcl_ga.runtime.workers import Workers
from pcl_ga.tracking.changes import Changes
from pcl_ga.tracking.glances import glance, stride_for
from pcl_ga.tracking.shots import Shot
from pcl_ga.tracking.track import SURE, Track

PATIENCE = 1800  # frames for which an object that has gone keeps its id: a minute
PACE = 0.01  # metres a frame that a hidden object may be carried
SAME_PLACE = 0.6  # the share of their pixels that two tracks of one thing have in common
LARGE, MOST = 0.12, 0.5  # shares of a scene whose change starts a full search: at rest, or not
PAUSE = 30  # frames between full searches of a scene that keeps changing
CATCH_UP = 4  # frames through which a find is followed to the present
MARGIN = 0.07  # metres of surroundings that are searched with a region


@dataclass(eq=False)
class _Search:
    steps: Iterator[None]
    shots: list[Shot]
    """The one that it searches, and the latest few"""
    is_glance: bool


class Tracks:
    """The state of a tracker. Its poses are in the world's frame.

    A search does one stage a frame, not as much as there is time for, so that a recording gives the
    same results on every machine.
    """

    def __init__(self, targets: Targets, settings: Settings, workers: Workers) -> None:
        self._means, self._verdict = (targets, settings, workers), targets.verdict
        self._tracks: list[Track] = []
        self._ids, self._frame, self._share = count(1), 0, 0.0
        self._changes: Changes | None = None
        self._searches: list[_Search] = []
        """The last has interrupted the one before"""
        self._last_full = 0
        self.is_searching = False
        """Whether some change has yet to be searched"""

    def update(self, cloud: Cloud | None, cloud_to_world: Poses) -> list[Detection]:
        self._frame += 1
        self._tracks = [t for t in self._tracks if not (t.is_gone and t.age > PATIENCE)]
        if cloud is None:
            for track in self._tracks:
                track.age += 1
            return []
        shot = Shot(Frame.of(cloud), cloud_to_world)
        for track in self._tracks:
            track.follow(shot, self._verdict)
        self._part_twins()
        self._look(shot)
        return sorted((track.result(shot) for track in self._seen), key=lambda one: one.id or 0)

    @property
    def _seen(self) -> list[Track]:
        return [track for track in self._tracks if track.age == 0]

    def _part_twins(self) -> None:
        """Of two that have slid onto one thing, the one that fits worse has lost its own."""
        for pair in combinations(self._seen, 2):
            if _shared(*pair) > SAME_PLACE:
                worse = min(pair, key=lambda track: track.fit.agreement + track.found.confidence)
                worse.end()

    def _look(self, shot: Shot) -> None:
        """This frame's share of searching."""
        if (changes := self._changes) is None:
            return self._search_all(shot)
        changes.compare(shot, self._seen)
        is_due = self._frame >= self._last_full + PAUSE or any(t.age == 1 for t in self._tracks)
        is_large = changes.share > LARGE and (
            changes.share > self._share + LARGE
            or (changes.share > MOST and is_due)
            or changes.is_at_rest(changes.changed)
        )
        self._share = changes.share
        if is_large:
            with suppress(InputError):  # one odd frame must not end it all
                return self._search_all(shot)
        for search in self._searches:
            search.shots[1:] = [*search.shots[1:][1 - CATCH_UP :], shot]
        if not (self._searches and self._searches[-1].is_glance):
            self._searches += filter(None, [self._next_search(shot, changes)])
        if self._searches:
            try:
                next(self._searches[-1].steps)
            except StopIteration, InputError:
                self._searches.pop()
        self.is_searching = bool(self._searches) or bool(changes.changed.any())

    def _search_all(self, shot: Shot) -> None:
        height, width = shot.frame.camera.shape
        known = self._explained(np.s_[0:height, 0:width])
        steps = stages(shot.whole(), *self._means, known=known)
        for _ in self._adopting(steps, [shot]):
            pass
        self._changes, self._searches, self._last_full = Changes(shot), [], self._frame
        self._share, self.is_searching = 0, False

    def _next_search(self, shot: Shot, changes: Changes) -> _Search | None:
        """First a glance at what arrives, then a second look at what is in doubt, and a thorough
        search of what has come to rest."""
        shots = [shot]
        if self._frame % 3 == 0:
            changes.pass_over_bare()
        if arrival := changes.arrival():
            window, _, region = changes.pixels(arrival[0], MARGIN / 3)
            region &= ~self._explained(window)
            absent = [(t.model.name, _meet(t.window, window)) for t in self._tracks if t.age]
            stride = stride_for(region)
            if part := shot.part(window, stride):
                steps = glance(
                    part,
                    region[::stride, ::stride],
                    *self._means,
                    absent=absent,
                    turn=arrival[1],
                )
                return _Search(self._adopting(steps, shots), shots, is_glance=True)
        if self._searches:
            return None
        if track := next((track for track in self._seen if track.is_due()), None):
            track.postpone()
            window = window_of(track.model, shot.frame, track.fit.pose, 0.2)
            stride = stride_for(region := _within(window, track))
            if part := shot.part(window, stride):
                own = PoseHypothesis(track.model.name, model=track.model, pose=track.fit.pose)
                turn = int(min(track.found.confidence, track.found.score) > SURE)
                steps = glance(part, region[::stride, ::stride], *self._means, turn=turn, own=own)
                return _Search(self._adopting(steps, shots, track), shots, is_glance=False)
        if (cells := changes.settled(all(t.is_still for t in self._seen))) is not None:
            window, wanted, _ = changes.pixels(cells, MARGIN)
            changes.searched(cells)
            if part := shot.part(window):
                steps = stages(part, *self._means, known=~wanted | self._explained(window))
                return _Search(self._adopting(steps, shots), shots, is_glance=False)
        return None

    def _explained(self, window: Window) -> Mask:
        mask = np.zeros([span.stop - span.start for span in window], bool)
        for track in self._seen:
            mask |= _within(window, track)
        return mask

    def _adopting(
        self, steps: Generator[None, None, Search], shots: list[Shot], judged: Track | None = None
    ) -> Iterator[None]:
        """Those steps, and then a track for each find."""
        search = yield from steps
        if judged:
            judged.judge(search.hypotheses[0].log_odds)
        frame, workspace = search.layout.frame, search.settings.workspace
        for one in search.accepted:
            if not isinstance(one, PoseHypothesis):
                continue
            yield
            found = detection_of(one, search)
            assert found.cloud is not None
            is_inside = workspace.holds(found.cloud.points, found.cloud.viewpoint)
            if found.object and (judged or 2 * is_inside.sum() >= len(is_inside)):
                slack = frame.image(one.model.diameter).tolerance(one.model.diameter)
                found = replace(found, cloud=None, answer=None, label=0)
                track = Track(one.model, found, shots[0], slack)
                for shot in shots[1:]:
                    track.follow(shot, self._verdict)
                if track.age == 0:
                    self._admit(track)

    def _admit(self, new: Track) -> None:
        """In the place of a track of the same thing, with the id of one that it may be, or anew."""
        old = next((track for track in self._seen if _shared(track, new) > SAME_PLACE), None)
        if old and old.model is new.model:
            return old.reconsider(new)
        if old:
            if new.found.confidence <= old.found.confidence:
                return None
            old.end()

        def gap(track: Track) -> float:
            return float(norms(track.centre - new.centre))

        absent = [
            track
            for track in self._tracks
            if track.age and track.model is new.model
            and (track.is_gone or gap(track) < new.model.diameter + PACE * track.age)
        ]  # fmt: skip
        if earlier := min(absent, key=gap, default=None):
            self._tracks.remove(earlier)
        new.found = replace(new.found, id=earlier.found.id if earlier else next(self._ids))
        self._tracks.append(new)


def _within(window: Window, track: Track) -> Mask:
    """The pixels of that window that show the track."""
    mask = np.zeros([span.stop - span.start for span in window], bool)
    ours, theirs = [], []
    for a, b in zip(window, track.window, strict=True):
        start = max(a.start, b.start)
        stop = max(min(a.stop, b.stop), start)
        ours.append(slice(start - a.start, stop - a.start))
        theirs.append(slice(start - b.start, stop - b.start))
    mask[*ours] = track.mask[*theirs]
    return mask


def _meet(a: Window, b: Window) -> bool:
    return all(s.start < t.stop and t.start < s.stop for s, t in zip(a, b, strict=True))


def _shared(a: Track, b: Track) -> float:
    """The share of the smaller one's pixels that the other has too."""
    if not _meet(a.window, b.window):
        return 0
    fewest = min(np.count_nonzero(a.mask), np.count_nonzero(b.mask))
    return float(np.count_nonzero(a.mask & _within(a.window, b)) / max(fewest, 1))
