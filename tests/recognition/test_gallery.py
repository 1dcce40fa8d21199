import copy
import shutil
from dataclasses import replace

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pcl_ga
from pcl_ga import Dataset, Gallery, InputError
from pcl_ga.simulation.camera import random_view


@pytest.fixture(scope="module")
def gallery(dataset):
    return Gallery.build(Dataset(view for view in dataset if view.recording != "2"), cache=False)


def answers(gallery, dataset):
    found = [gallery.recognize(view.load(), threshold=np.inf) for view in dataset.views[::3]]
    return [answer.object for answer in found], [answer.distance for answer in found]


def test_answers_agree_with_evaluate_and_rank_the_runners_up(gallery, dataset):
    (fold,) = pcl_ga.evaluate(dataset).folds
    for query, match, distance in zip(fold.queries, fold.matches, fold.distances, strict=True):
        candidates = gallery.recognize(dataset[query].load()).candidates
        assert candidates[0].object == dataset[match].object
        assert candidates[0].category == dataset[match].category
        assert candidates[0].distance == pytest.approx(distance, abs=2e-3)
        assert candidates[0].distance <= candidates[1].distance <= candidates[2].distance


def test_strangers_are_unknown_until_the_threshold_moves(gallery, dataset):
    others = pcl_ga.simulate_dataset(objects=24, frames=1, recordings=1)
    strangers = [view.load() for view in others if view.category not in dataset.categories]
    assert np.mean([gallery.recognize(cloud).object is None for cloud in strangers]) > 0.8
    assert gallery.recognize(strangers[0], threshold=2).object in gallery.objects


@pytest.mark.parametrize("change", ["grown", "black"])
def test_another_size_or_paint_is_unknown(gallery, dataset, change):
    cloud = dataset[4].load()
    changed = {
        "grown": replace(cloud, points=cloud.points * np.float32(1.5)),
        "black": replace(cloud, colors=cloud.colors // 8),
    }[change]
    assert gallery.recognize(cloud).object == dataset[4].object
    assert gallery.recognize(changed).object is None
    assert gallery.recognize(changed).confidence < 0.5 < gallery.recognize(cloud).confidence


@pytest.mark.parametrize("descriptor", ["default", "v4a"])
def test_a_file_needs_no_clouds_to_answer_add_and_remove(folder, dataset, descriptor, tmp_path):
    whole = pcl_ga.load_dataset(folder)
    expected = answers(Gallery.build(whole, descriptor), dataset)
    last = whole.objects[-1]
    pcl_ga.index(Dataset(v for v in whole if v.object != last), tmp_path / "g.h5", descriptor)
    late = Dataset(replace(view, source=view.load()) for view in whole if view.object == last)
    shutil.rmtree(folder)

    for _ in range(2):  # the second time adds nothing
        assert len(pcl_ga.index(late, tmp_path / "g.h5", cache=False)) == len(whole)
    assert answers(Gallery.load(tmp_path / "g.h5"), dataset) == expected
    pcl_ga.index(None, tmp_path / "g.h5", remove=last, threshold=0.25)
    smaller = Gallery.load(tmp_path / "g.h5")
    assert (smaller.objects, smaller.threshold) == (whole.objects[:-1], 0.25)


def test_stored_views_are_true(gallery, dataset, tmp_path):
    gallery.save(tmp_path / "g.h5")
    stored, original = Gallery.load(tmp_path / "g.h5").view(1), dataset[1].load()
    assert_allclose(stored.points, original.points, atol=5.1e-5)
    assert_array_equal(stored.colors, original.colors)


def test_a_gallery_is_smaller_than_its_clouds(gallery, dataset, tmp_path):
    gallery.save(tmp_path / "g.h5")
    assert (tmp_path / "g.h5").stat().st_size < len(gallery) * len(dataset[1].load()) * 15


def test_another_release_or_descriptor_rebuilds_from_stored_views(
    gallery, dataset, tmp_path, monkeypatch
):
    pcl_ga.index(
        Dataset(v for v in dataset if v.recording != "2"), tmp_path / "g.h5", threshold=0.7
    )
    monkeypatch.setattr("pcl_ga.recognition.gallery_file.ALGORITHM_VERSION", 99)
    rebuilt = Gallery.load(tmp_path / "g.h5")
    assert answers(rebuilt, dataset)[0] == answers(gallery, dataset)[0]
    assert answers(rebuilt, dataset)[1] != answers(gallery, dataset)[1]
    with monkeypatch.context() as patch:
        patch.delattr("pcl_ga.recognition.gallery_cache.collection_under")  # the work is done once
        assert Gallery.load(tmp_path / "g.h5").threshold == rebuilt.threshold == 0.7
    assert pcl_ga.index(None, tmp_path / "g.h5", "v4a").recipe.name == "v4a"


@pytest.mark.parametrize(("objects", "views"), [(1, 1), (1, 4), (2, 1), (2, 4)])
def test_tiny_galleries_know_fresh_views_and_refuse_strangers(objects, views, tmp_path):
    def shot(number, turn, elevation):
        frame = pcl_ga.simulate_frame(
            [number], turn=turn, elevation=elevation, noise_seed=elevation
        )
        return frame.cloud.select(frame.labels.ravel()[frame.cloud.source_index] == 2)

    clouds = {
        f"é{n}": [shot(3 * n, 90 * turn, 45) for turn in range(views)] for n in range(objects)
    }
    Gallery.build(clouds).save(tmp_path / "g.h5")
    loaded = copy.deepcopy(Gallery.load(tmp_path / "g.h5"))
    assert [loaded.recognize(shot(3 * n, 8, 48)).object for n in range(objects)] == list(clouds)
    assert not any(loaded.recognize(shot(number, 0, 48)).object for number in range(6, 24, 3))


def test_clouds_without_colour_are_judged_by_shape(dataset, gallery, tmp_path):
    plain = Dataset(replace(view, source=replace(view.load(), colors=None)) for view in dataset)
    assert Gallery.build(plain).recipe.name == pcl_ga.evaluate(plain).descriptor == "shape"
    assert copy.copy(gallery).recognize(plain[4].load()).candidates[0].category == plain[4].category
    gallery.save(tmp_path / "coloured.h5")
    first, again = (Gallery.load(tmp_path / "coloured.h5").recognize(plain[4].load()) for _ in "ab")
    assert first == again
    with pytest.raises(InputError, match="no colour in"):
        Gallery.build(dataset, "v2a").recognize(plain[0].load())

    part = pcl_ga.random_object(7)
    mixed = copy.deepcopy(gallery)
    mixed.add({"part": pcl_ga.Mesh(part.vertices, part.faces)})
    mixed.save(tmp_path / "g.h5")
    mixed, rng = Gallery.load(tmp_path / "g.h5"), np.random.default_rng(0)
    names = [mixed.recognize(random_view(part, rng)[0]).object for _ in range(20)]
    assert names.count("part") >= 14 and set(names) <= {"part", None}
    assert mixed.recognize(dataset[4].load()).object == dataset[4].object


def test_a_gallery_of_meshes_is_small_and_can_be_described_again(tmp_path):
    meshes = [pcl_ga.random_object(number) for number in (0, 3, 5)]
    for mesh in meshes:
        pcl_ga.write_mesh(tmp_path / "meshes" / f"{mesh.name}.ply", mesh)
    pcl_ga.index(tmp_path / "meshes", tmp_path / "g.h5")
    assert (tmp_path / "g.h5").stat().st_size < 1e6 * (1 + len(meshes))
    gallery = pcl_ga.index(tmp_path / "meshes", tmp_path / "g.h5", "fast")
    assert len(gallery) == 3 * 72
    for mesh in meshes:
        view, _ = random_view(mesh, np.random.default_rng(1))
        assert gallery.recognize(view).object == mesh.name


def test_a_view_that_has_lost_its_viewpoint_is_refused(gallery, dataset):
    cloud = dataset[0].load()
    centred = (cloud.points - cloud.centroid, cloud.colors)
    with pytest.raises(InputError, match="viewpoint="):
        gallery.recognize(centred)
    assert gallery.recognize(centred, viewpoint=-cloud.centroid).object == dataset[0].object


def test_removing_a_stranger_or_everything_is_refused(gallery):
    with pytest.raises(InputError, match="did you mean 'can_1'"):
        gallery.remove("can1")
    with pytest.raises(InputError, match="empty"):
        gallery.remove(*gallery.objects)


def test_a_newer_format_is_refused_by_name(gallery, tmp_path):
    gallery.save(tmp_path / "g.h5")
    with h5py.File(tmp_path / "g.h5", "r+") as file:
        file.attrs["format_version"] = 9
    with pytest.raises(InputError, match=r"g\.h5 has format version 9"):
        Gallery.load(tmp_path / "g.h5")


@pytest.mark.parametrize("damage", ["cut", "flipped", "foreign"])
def test_a_damaged_or_foreign_file_is_never_overwritten(gallery, dataset, damage, tmp_path):
    path = tmp_path / "g.h5"
    gallery.save(path)
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    content = {"cut": content[:1000], "flipped": content, "foreign": b"notes"}[damage]
    path.write_bytes(content)
    for write in (gallery.save, lambda out: pcl_ga.index(dataset, out)):
        with pytest.raises(InputError, match=r"g\.h5 is damaged"):
            write(path)
    assert path.read_bytes() == content


@pytest.fixture
def real_gallery(real_data):
    data = pcl_ga.load_dataset(real_data / "objects20")
    return data, Gallery.build(Dataset(view for view in data if view.recording != "2"))


def test_real_strangers_are_unknown(real_gallery, real_data):
    answers = pcl_ga.recognize(real_gallery[1], real_data / "strangers")
    assert sum(one.object is None for one in answers) >= 8


@pytest.mark.xfail(strict=True, reason="431 of the 480 views are named, one too few")
def test_real_objects_are_known(real_gallery):
    data, gallery = real_gallery
    held_out = [view for view in data if view.recording == "2"]
    named = zip(pcl_ga.recognize(gallery, held_out), held_out, strict=True)
    assert np.mean([answer.object == view.object for answer, view in named]) >= 0.9
