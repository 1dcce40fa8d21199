from .api.data import info as info, list_clouds as list_clouds, load_dataset as load_dataset
from .api.demonstrating import Demo as Demo, demo as demo
from .api.describing import (
    describe as describe,
    draw_view as draw_view,
    local_features as local_features,
    plot_keypoints as plot_keypoints,
    plot_signature as plot_signature,
)
from .api.detecting import (
    explain as explain,
    load_model as load_model,
    locate as locate,
    locate_all as locate_all,
    locate_objects as locate_objects,
    recognize_scene as recognize_scene,
)
from .api.estimators import CloudClassifier as CloudClassifier, CloudDescriber as CloudDescriber
from .api.evaluating import compare as compare, evaluate as evaluate
from .api.evolving import evolve as evolve
from .api.extracting import extract as extract
from .api.fitting import FittedObject as FittedObject, fit as fit, fit_scene as fit_scene
from .api.housekeeping import cache as cache, doctor as doctor
from .api.recognizing import index as index, model_info as model_info, recognize as recognize
from .api.scenes import segment as segment
from .api.scoring import score as score
from .api.simulating import simulate as simulate
from .api.tracking import TrackedFrame as TrackedFrame, Tracker as Tracker, track as track
from .core.camera import Camera as Camera
from .core.cloud import Cloud as Cloud
from .core.geometry import (
    KdTree as KdTree,
    estimate_normals as estimate_normals,
    voxel_grid as voxel_grid,
)
from .core.mesh import Mesh as Mesh
from .datasets.dataset import Dataset as Dataset, View as View
from .datasets.frames import read_frames as read_frames
from .datasets.simulated import (
    simulate_dataset as simulate_dataset,
    simulate_frame as simulate_frame,
)
from .datasets.washington import download_washington as download_washington
from .descriptors import (
    LocalFeatures as LocalFeatures,
    Recipe as Recipe,
    load_recipe as load_recipe,
    preset_names as preset_names,
    save_recipe as save_recipe,
)
from .detection.explanation import Explanation as Explanation
from .detection.results import Detection as Detection
from .detection.settings import Settings as Settings
from .errors import EmptyCloud as EmptyCloud, InputError as InputError
from .evolution.run import Run as Run
from .io import (
    Intrinsics as Intrinsics,
    as_cloud as as_cloud,
    read as read,
    read_rgbd as read_rgbd,
    write as write,
)
from .io.mesh_writing import write_mesh as write_mesh
from .io.meshes import read_mesh as read_mesh
from .labelling.corrections import Correction as Correction
from .pose.model import ObjectModel as ObjectModel
from .recognition.answers import Answer as Answer, Candidate as Candidate
from .recognition.evaluation import Evaluation as Evaluation
from .recognition.gallery import Gallery as Gallery
from .scene.distances import surface_distances as surface_distances
from .scene.segmentation.result import Segmentation as Segmentation
from .scene.workspace import Workspace as Workspace
from .scoring.labels import LabelScores as LabelScores
from .scoring.scores import SceneScores as SceneScores
from .shapes.superquadric import Superquadric as Superquadric
from .simulation.frames import SimulatedFrame as SimulatedFrame
from .simulation.random_objects import random_object as random_object
