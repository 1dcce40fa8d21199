"""A gallery that stays loaded, and answers a line of JSON with a line of JSON."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from pydantic import BaseModel, ConfigDict, StrictInt, StrictStr, ValidationError

from pcl_ga.api import detecting
from pcl_ga.api.options import settings_of, trajectory_of
from pcl_ga.api.recognizing import as_gallery
from pcl_ga.api.tracking import TrackedFrame, Tracker
from pcl_ga.core.keywords import only, without
from pcl_ga.detection.results import Detection, frame_id_of
from pcl_ga.errors import InputError
from pcl_ga.io import ReadOptions
from pcl_ga.io.source import PathLike


class Request(BaseModel):
    """What it leaves out is as on the command line."""

    model_config = ConfigDict(extra="forbid")

    scene: StrictStr
    request: StrictInt | StrictStr | None = None
    camera_pose: Any = None
    intrinsics: Any = None


class LocateRequest(Request):
    box: Any = None
    box_pose: Any = None
    depth_range: Any = None
    initial_guess: Any = None
    picture: StrictStr | None = None


def locating(known: PathLike, lines: Iterable[bytes], **options: Any) -> Iterator[str]:
    """For each request, a gallery's objects or every copy of a model."""
    settings_of(options), trajectory_of(options)  # a wrong option ends it at once
    search: Callable[..., list[Detection]]
    if detecting.is_gallery_file(known):
        search = partial(detecting.locate_objects, as_gallery(known, options))
    else:
        search = partial(detecting.locate_all, detecting.lone_model(known, options))

    def answer(number: int, scene: str, given: dict[str, Any]) -> TrackedFrame:
        chosen = options | given
        frame_id = frame_id_of(chosen.get("camera_pose"))
        return TrackedFrame(number, scene, None, search(scene, **chosen), frame_id=frame_id)

    return _answers(lines, LocateRequest, answer, options)


def tracking(gallery: PathLike, lines: Iterable[bytes], **options: Any) -> Iterator[str]:
    """Each request is the next frame."""
    tracker = Tracker(gallery, **without(ReadOptions, options))

    def answer(number: int, scene: str, given: dict[str, Any]) -> TrackedFrame:
        cloud = detecting.scene_or_none(scene, only(ReadOptions, options | given))
        seen = tracker.update(cloud, given.get("camera_pose"))
        frame_id = frame_id_of((options | given).get("camera_pose"))
        return TrackedFrame(number, scene, None, seen, None, frame_id, tracker.searching)

    return _answers(lines, Request, answer, options)


def _answers(
    lines: Iterable[bytes],
    kind: type[Request],
    answer: Callable[[int, str, dict[str, Any]], TrackedFrame],
    options: dict[str, Any],
) -> Iterator[str]:
    for number, line in enumerate(lines):
        scene, tag = "", None
        try:
            fields = _fields(line)
            tag = fields.get("request") if isinstance(fields.get("request"), int | str) else None
            given = {key: value for key, value in kind(**fields) if value is not None}
            scene, _ = given.pop("scene"), given.pop("request", None)
            if not scene:
                raise InputError("the request names no scene; send a frame's path")
            reply = answer(number, scene, given).to_dict()
            text = json.dumps(reply | {"request": tag}, allow_nan=False)
        except Exception as problem:  # whatever it was, a robot is waiting for its line
            frame_id = frame_id_of(options.get("camera_pose"))
            failed = TrackedFrame(number, scene, None, [], _cause(problem, kind), frame_id=frame_id)
            text = json.dumps(failed.to_dict() | {"request": tag})
        yield text


def _fields(line: bytes) -> dict[str, Any]:
    text = os.fsdecode(line).removeprefix("\ufeff").strip()
    try:
        return json.loads(text) if text.startswith("{") else {"scene": text}
    except (ValueError, RecursionError) as problem:
        raise InputError(
            f"the request is no JSON: {problem}; send a path or one object on each line"
        ) from None


def _cause(problem: Exception, kind: type[Request]) -> str:
    if isinstance(problem, ValidationError):
        first = problem.errors()[0]
        keys = ", ".join(kind.model_fields)
        place = first["loc"][0] if first["loc"] else "a key"
        return f"{place}: {first['msg'].lower()}; a request's keys are {keys}"
    return str(problem) if isinstance(problem, InputError) else repr(problem)
