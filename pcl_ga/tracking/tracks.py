"""Which objects are followed, under which ids, and when and where the detector is asked again."""

from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations, count

import numpy as np

from pcl_ga.core.cloud import Cloud, Mask
from pcl_ga.core.transforms import Poses, norms
from pcl_ga.detection.detector import Search, detect, stages
from pcl_ga.detection.hypothesis import PoseHypothesis
from pcl_ga.detection.naming import detection_of
from pcl_ga.detection.results import Detection
from pcl_ga.detection.selection import best_first
from pcl_ga.detection.settings import Settings
from pcl_ga.detection.targets import Targets
from pcl_ga.errors import InputError
from pcl_ga.pose.frame import Frame
from pcl_ga.pose.outline import Window, window_of
from pcl_ga.runtime.workers import Workers
from pcl_ga.tracking.changes import Changes
from pcl_ga.tracking.local_search import local_search, stride_for
from pcl_ga.tracking.posed_frame import PosedFrame
from pcl_ga.tracking.track import Track

PATIENCE = 1800  # frames for which an object that has gone keeps its id: a minute
PACE = 0.01  # metres a frame that a hidden object may be carried
SAME_PLACE = 0.6  # the share of their pixels that two tracks of one thing have in common
LARGE, MOST = 0.12, 0.5  # shares of a scene whose change starts a full search: at rest, or not
PAUSE = 30  # frames between full searches of a scene that keeps changing
IDLE = 6  # frames without a local search, after which a stranger gets another
EFFORT = 0.3  # of a full search, for one region
NEAR_MISS = -3.0  # log-odds in a full search that earn a place some local searches
CATCH_UP = 4  # frames through which a detection is followed to the present
MARGIN = 0.07  # metres of surroundings that are searched with a region


@dataclass(eq=False)
class _Search:
    steps: Iterator[None]
    frames: list[PosedFrame]
    """The one that it searches, and the latest few"""
    is_urgent: bool = False


class Tracks:
    """The state of a tracker. Its poses are in the world's frame.

    A search does one stage a frame, not as much as there is time for, so that a recording gives the
    same results on every machine.
    """

    def __init__(self, targets: Targets, settings: Settings, workers: Workers) -> None:
        self._detector, self._verdict = (targets, settings, workers), targets.verdict
        self._tracks: list[Track] = []
        self._ids, self._count, self._share = count(1), 0, 0.0
        self._changes: Changes | None = None
        self._searches: list[_Search] = []
        """The last has interrupted the one before"""
        self._last_full = self._last_local = self._last_check = 0
        self.is_searching = False
        """Whether some change has yet to be searched"""

    def update(self, cloud: Cloud | None, cloud_to_world: Poses) -> list[Detection]:
        self._count += 1
        self._tracks = [t for t in self._tracks if not (t.is_gone and t.age > PATIENCE)]
        if cloud is None:
            for track in self._tracks:
                track.age += 1
            return []
        posed = PosedFrame(Frame.of(cloud), cloud_to_world)
        for track in self._tracks:
            track.follow(posed, self._verdict)
        self._suppress_duplicates()
        self._search(posed)
        return sorted((track.result(posed) for track in self._seen), key=lambda one: one.id or 0)

    @property
    def _seen(self) -> list[Track]:
        return [track for track in self._tracks if track.age == 0]

    def _suppress_duplicates(self) -> None:
        """Of two that have slid onto one thing, the lesser has lost its own."""
        for pair in combinations(self._seen, 2):
            if _shared(*pair) > SAME_PLACE:
                min(pair, key=lambda track: track.priority).end()

    def _search(self, posed: PosedFrame) -> None:
        """This frame's share of searching."""
        if (changes := self._changes) is None:
            self._search_all(posed)
            return
        changes.compare(posed, [track for track in self._seen if track.is_established])
        is_due = self._count >= self._last_full + PAUSE or any(t.age == 1 for t in self._tracks)
        is_large = changes.share > LARGE and (
            changes.share > self._share + LARGE
            or (changes.share > MOST and is_due)
            or changes.is_at_rest(changes.changed)
        )
        self._share = changes.share
        if is_large or changes.is_new_view:
            with suppress(InputError):  # one odd frame must not end it all
                self._search_all(posed)
                return
        for search in self._searches:
            search.frames[1:] = [*search.frames[1:][1 - CATCH_UP :], posed]
        if not (self._searches and self._searches[-1].is_urgent):
            self._searches += filter(None, [self._next_search(posed, changes)])
        if self._searches:
            try:
                next(self._searches[-1].steps)
            except StopIteration, InputError:
                self._searches.pop()
        self.is_searching = bool(self._searches) or bool(changes.changed.any())

    def _search_all(self, posed: PosedFrame) -> None:
        height, width = posed.frame.camera.shape
        everywhere = np.s_[0:height, 0:width]
        search = detect(posed.whole(), *self._detector, known=self._explained(everywhere))
        for _ in self._adopted(search, [posed]):
            pass
        self._changes = Changes(posed, self._detector[1].workspace)
        # One frame's noise must not hide for good what then lies still.
        taken = self._explained(everywhere)
        near_misses = [
            one.pixels
            for one in best_first(search.hypotheses)
            if one.log_odds > NEAR_MISS and one not in search.accepted
            and 0 < len(one.pixels) < taken.size * LARGE / 3 and taken.take(one.pixels).mean() < 0.3
        ]  # fmt: skip
        for pixels in near_misses[:2]:
            self._changes.reopen(pixels)
        self._searches, self._last_full = [], self._count
        self._share, self.is_searching = 0, bool(near_misses)

    def _next_search(self, posed: PosedFrame, changes: Changes) -> _Search | None:
        """Only that of an arrival interrupts another search."""
        if self._count % 3 == 0:
            changes.pass_over_bare()
        if (search := self._search_arrival(posed, changes)) or self._searches:
            return search
        return self._reverification(posed) or self._thorough_search(posed, changes)

    def _search_arrival(self, posed: PosedFrame, changes: Changes) -> _Search | None:
        is_missing = any(0 < track.age < PAUSE for track in self._tracks)
        arrival = changes.arrival(again=is_missing or self._count > self._last_local + IDLE)
        if arrival is None:
            return None
        (cells, attempt), self._last_local = arrival, self._count
        window, near, is_other = changes.pixels(cells, MARGIN / 3)
        explained = self._explained(window)
        every = np.s_[:: stride_for(region := (near & is_other) > explained)]
        if (part := posed.part(window, every.step)) is None:
            return None
        absent = [(t.model.name, _meet(t.window, window)) for t in self._tracks if t.age]
        region, raised = region[every, every], (is_other | explained)[every, every]
        steps = local_search(
            part, region, *self._detector, absent=absent, raised=raised, attempt=attempt
        )
        return _Search(self._adopting(steps, frames := [posed]), frames, is_urgent=True)

    def _reverification(self, posed: PosedFrame) -> _Search | None:
        if self._count <= self._last_check + 2 * IDLE:
            return None
        due = filter(Track.is_due, self._seen)
        if (track := max(due, key=lambda track: track.waited, default=None)) is None:
            return None
        attempt, self._last_check = int(track.is_sure), self._count
        track.postpone()
        window = window_of(track.model, posed.frame, track.estimate.pose, 0.2)
        stride = stride_for(region := _within(window, track))
        if (part := posed.part(window, stride)) is None:
            return None
        own = PoseHypothesis(track.model.name, model=track.model, pose=track.estimate.pose)
        steps = local_search(
            part, region[::stride, ::stride], *self._detector, attempt=attempt, tracked=own
        )
        return _Search(self._adopting(steps, frames := [posed], track), frames)

    def _thorough_search(self, posed: PosedFrame, changes: Changes) -> _Search | None:
        if (cells := changes.settled(all(track.is_still for track in self._seen))) is None:
            return None
        window, wanted, _ = changes.pixels(cells, MARGIN)
        changes.searched(cells)
        if (part := posed.part(window)) is None:
            return None
        targets, settings, workers = self._detector
        settings = replace(settings, effort=max(EFFORT * settings.effort, 0.1))
        steps = stages(part, targets, settings, workers, known=~wanted | self._explained(window))
        return _Search(self._adopting(steps, frames := [posed]), frames)

    def _explained(self, window: Window) -> Mask:
        mask = np.zeros([span.stop - span.start for span in window], bool)
        for track in self._seen:
            mask |= _within(window, track) & track.is_established
        return mask

    def _adopting(
        self,
        steps: Generator[None, None, Search],
        frames: list[PosedFrame],
        verified: Track | None = None,
    ) -> Iterator[None]:
        """Those steps, and then a track for each detection."""
        search = yield from steps
        if verified:
            verified.reverify(search.hypotheses[0].log_odds)
        yield from self._adopted(search, frames)

    def _adopted(self, search: Search, frames: list[PosedFrame]) -> Iterator[None]:
        frame = search.layout.frame
        for one in search.accepted:
            if not isinstance(one, PoseHypothesis):
                continue
            yield
            found = detection_of(one, search)
            if found.object:
                slack = frame.image(one.model.diameter).tolerance(one.model.diameter)
                found = replace(found, cloud=None, answer=None, label=0)
                track = Track(one.model, found, frames[0], slack)
                for posed in frames[1:]:
                    track.follow(posed, self._verdict)
                if track.age == 0:
                    self._admit(track)

    def _admit(self, new: Track) -> None:
        """In the place of a track of the same thing, with the id of one that it may be, or anew."""
        old = next((track for track in self._seen if _shared(track, new) > SAME_PLACE), None)
        if old and old.model is new.model:
            old.merge(new)
            return
        if old:
            if new.priority <= old.priority:
                return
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
    fewest = min(int(np.count_nonzero(track.mask)) for track in (a, b))
    return float(np.count_nonzero(a.mask & _within(a.window, b)) / max(fewest, 1))
