import pickle

import numpy as np
import pytest
from things import BOX, STEPS, blotched, is_near

from pcl_ga.core.geometry import KdTree
from pcl_ga.core.transforms import inverse, transform_points
from pcl_ga.datasets.dataset import View
from pcl_ga.recognition.models import ModelStore
from pcl_ga.runtime.workers import Workers
from pcl_ga.simulation import camera
from pcl_ga.simulation.conditions import Conditions
from pcl_ga.store.files import StoredFile, write_file


def recording(mesh, elevation, start, frames=12):
    """Views from a turntable, and their true poses."""
    rng, eye = np.random.default_rng(start), camera.looking_down(elevation, 0.7, 0.04)
    poses = np.array([eye @ camera.turned(start + 360 * i / frames) for i in range(frames)])
    clouds = [camera.render_view(mesh, pose, Conditions(), rng) for pose in poses]
    return [View(cloud, "thing", recording=str(elevation)) for cloud in clouds], poses


def model_of(*batches):
    store, views = ModelStore(), [view for batch in batches for view in batch]
    for batch in batches:
        store.add(batch)
    return store.get("thing", lambda _: views)


@pytest.mark.parametrize("mesh", [STEPS, blotched(BOX)])
def test_recordings_meet_in_one_frame_and_on_the_true_surface(mesh):
    (low, below), (high, above) = recording(mesh, 30, 0), recording(mesh, 55, 130)
    model, truths = model_of(low + high), np.concatenate([below, above])
    to_model = inverse(model.view_poses[0]) @ truths[0]
    for pose, truth in zip(model.view_poses, truths, strict=True):
        assert is_near(pose @ to_model, truth, mesh.centre)
    points = transform_points(inverse(to_model), model.points)
    assert np.quantile(KdTree(mesh.surface(0.001).points).nearest(points)[1], 0.98) < 0.003**2
    assert np.allclose(model.centre, 0, atol=0.002)


def test_more_views_never_move_the_frame_and_a_stranger_gets_no_pose():
    first, second = recording(STEPS, 30, 0)[0], recording(STEPS, 55, 130)[0]
    stranger = recording(BOX, 45, 20, frames=1)[0]
    before, after = model_of(first), model_of(first, second + stranger)
    assert np.array_equal(after.view_poses[: len(first)], before.view_poses)
    assert np.isfinite(after.view_poses[:-1]).all() and np.isnan(after.view_poses[-1]).all()


def test_a_mesh_keeps_its_own_frame_and_recorded_views_are_placed_in_it():
    views, poses = recording(STEPS, 40, 0, frames=3)
    rendered = View(views[0].source, "thing", pose=poses[0], model=STEPS)
    model = model_of([rendered], views[1:])
    assert np.allclose(
        [model.points.min(axis=0), model.points.max(axis=0)], STEPS.bounds, atol=2e-3
    )
    assert all(map(is_near, model.view_poses, poses, [STEPS.centre] * 3, strict=False))


def test_a_stored_model_is_the_same_and_needs_no_views(tmp_path):
    views, store = recording(STEPS, 40, 0, frames=8)[0], ModelStore()
    settings, arrays = store.to_file(["thing"], lambda _: views, Workers(1, progress=False))
    write_file(tmp_path / "g.h5", "gallery", settings, arrays)
    loaded = ModelStore(StoredFile(tmp_path / "g.h5", "gallery"))
    for other in (loaded, pickle.loads(pickle.dumps(loaded))):
        assert np.array_equal(other.get("thing", None).surfels, store.get("thing", None).surfels)


def test_other_processes_register_the_same_models(monkeypatch):
    monkeypatch.setattr("pcl_ga.recognition.registrar.WORTH_A_PROCESS", 1)
    views = {name: recording(STEPS, 40, start, frames=6)[0] for start, name in enumerate("ab")}
    alone, shared = (
        ModelStore().to_file(list(views), views.get, Workers(jobs, progress=False))
        for jobs in (1, 2)
    )
    np.testing.assert_equal(shared, alone)
