"""What was tuned in scene/. Levels are heights over a plane, in units of its depth noise."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SurveySettings:
    """The first, coarse look at a scene, which finds its planes and measures its noise."""

    leaf: float = 0.015
    """Metres: coarse enough to be quick, and to average out a stereo camera's ripples"""
    max_voxels: int = 60_000
    points_a_voxel: float = 1.5
    """That the fine voxels must hold, or else they grow: with fewer, surfaces have holes"""
    bin_area: float = 0.035
    """m² of outline from which a walled floor is a bin's or a shelf's, and no pan's"""
    bare_share: float = 0.2
    """Of its outline, that such a plane must show; with less it is a chance alignment"""
    wall_height: float = 0.04
    """Metres; a lower rim is a tray's or a plate's"""
    walled_share: float = 0.55
    """Of the directions: a shelf has three walls"""
    clear_level: float = 0.9
    """Under this, a coarse voxel holds nothing but the plane"""
    farthest_table: float = 2.5
    """Metres; beyond, depth cameras can't resolve what a hand lifts"""
    least_slant: float = 0.03
    """The sine of the angle, under 2°, at which no sensor reads a surface"""
    load_height: float = 0.3
    """Metres from a plane within which things may be standing on it"""
    hidden_share: float = 0.3
    """Of those, that the plane itself must hide for the sensor to be on its wrong side"""


@dataclass(frozen=True)
class PartSettings:
    """How voxels merge into smooth or convex parts. Costs are in radians of concavity."""

    leaf: float = 0.005
    """Metres: two or three pixels at a metre"""
    max_voxels: int = 120_000
    """More would take over a second"""
    reach: float = 1.8
    """Leaves between neighbours: just over a voxel's diagonal"""
    slack: float = 0.34
    """The concavity at which an edge stops speaking for one part"""
    max_convexity: float = 0.04
    """A ridge speaks for one part hardly more than a flat does"""
    step_cost: float = 0.4
    """For a step as high as the depth noise"""
    color_cost: float = 0.06
    """Small and capped, since a printed box changes colour everywhere"""
    other_color: float = 40
    """The distance, of 255, that costs it all"""
    smear_cost: float = 0.3
    """For a surface seen edge on, as is the veil that a stereo camera hangs between neighbours"""
    smear_cosine: float = 0.3
    """Between normal and ray, under which that cost sets in"""
    size_penalty: float = 0.15
    """Keeps large parts from merging over a short border"""
    hollow_share: float = 0.6
    """Of a part's edges that are concave, in a bowl; a flat has half"""
    hollow_slack: float = 0.12
    """The further concavity that two hollow parts may have between them"""
    ripple_level: float = 1.5
    """A part that stays under it is a swell of the plane"""
    ripple_share: float = 0.8
    skirt_level: float = 2.5
    """Up to here a plane spreads over voxels of its colour: smear lifts it around each object"""
    skirt_tint: float = 0.07
    """In log colour, with lightness discounted"""
    skirt_cosine: float = 0.6
    """Between their normals and the plane's"""
    scatter: float = 0.12
    """The curvature from which a part is dust and no surface; a filled volume has 1/3"""


@dataclass(frozen=True)
class SettlingSettings:
    """How a point near a border picks its side. Each scale costs the same."""

    reach: float = 3
    """Leaves: across the voxels whose normals a crease has spoilt"""
    gap: float = 1.2
    """Leaves from a voxel"""
    height: float = 0.3
    """Leaves over its tangent plane"""
    color: float = 30
    """Of 255"""


@dataclass(frozen=True)
class BackgroundSettings:
    stride: int = 3
    """Every third voxel tells enough"""
    max_length: float = 0.6
    """Metres; in a scene with planes, a longer segment is furniture"""
    wall_length: float = 0.25
    """Metres along the support, from which a segment at its edge may be a wall or rim"""
    wall_span: float = 0.75
    """The share of the support's width that such a wall runs along"""
    wall_margin: float = 0.025
    """Metres within the support's outline that count as its edge"""
    board: float = 0.03
    """Metres behind and beyond a plane that its own board may take up"""
    standing_level: float = 3
    """What comes as low stands on the plane; its very foot is taken for the plane"""
    max_drop: float = 0.45
    """Metres under the main support, to which other shelves and tables count; the floor is lower"""
    max_objects: int = 200
    """The largest are kept. Only noise has more, and each costs its caller time"""


@dataclass(frozen=True)
class GroupingSettings:
    """Which parts make one object."""

    stride: int = 3
    """Every third voxel tells enough"""
    reach: float = 4
    """Leaves; rims and handles return few readings"""
    same_tint: float = 0.15
    """In log colour, with lightness discounted"""
    long_border: float = 3
    """Edges per √voxels, from which like parts of any size join"""
    appendage_share: float = 0.25
    """Of its host's size: a handle, or a cap's peak"""
    trifle_share: float = 0.15
    """A part under this share and `trifle_voxels` joins whatever its colour"""
    trifle_voxels: int = 150
    vessel_contrast: float = 0.25
    """In the share of concave edges, between an inside and its wall"""


@dataclass(frozen=True)
class GraphSettings:
    """The voxel graph. Its weights are products of exp(−difference / σ)."""

    leaf: float = 0.006
    """Metres"""
    max_voxels: int = 100_000
    max_crowding: int = 1000
    """Voxels in a cube of 16 leaves. A surface has about 300, and a volume is slow to solve"""
    min_weight: float = 1e-5
    """Lighter edges would make the Laplacian singular in floating point"""
    distance_sigma: float = 3
    normal_sigma: float = 0.01
    curvature_sigma: float = 0.0001
    color_sigma: float = 3
    shading: float = 15
    """Colour levels; a plain scene's lower mean would turn mere shade into borders"""
    min_weight_in_part: float = 0.03
    """So that noise walls no seed in"""
    across_parts: float = 0.001
    """The factor that keeps walks from leaking through creases"""


@dataclass(frozen=True)
class SpectralSettings:
    octree_leaf: float = 1.2
    """Leaves; a little coarser than the voxels, so that a surface has no gaps"""
    seed_size: float = 5
    """Leaves between supervoxels"""
    refinements: int = 2
    modes: int = 30
    """More than the objects on a table"""
    bands: int = 12
    min_spread: float = 1.0
    """Of a whitened mode over a cluster; less is no structure"""
    max_thinness: float = 0.05
    """Of the band that is cut, against the densest on each side"""
    min_supervoxels: int = 3


@dataclass(frozen=True)
class ExtractionSettings:
    gap: float = 3
    """Leaves; whatever is nearer belongs to the same object"""
    attention: float = 15
    """Degrees from the middle of the view at which an object counts 1/e as much"""
    rival_share: float = 0.5
    """Of the first object's prominence, from which the choice would be a guess"""
    pixel_slack: int = 8
    """Pixels by which a click may miss, or hit a hole"""
    boxed_share: float = 0.7
    """Of a segment that must lie in a pixel box, which is drawn roughly"""
    boxed_gap: float = 0.03
    """Metres between such a segment and the object; rims and black parts return no readings"""
    least_floor: int = 50
    """Pixels of a hole in an object, from which it may be its floor"""
    foot: float = 0.015
    """Metres over its support within which an object's lowest points are seen"""
    turntable_area: float = 0.01
    """m² in sight"""
    turntable_wobble: float = 0.04
    """Of the radius, by which its near edge departs from a circle"""
    turntable_height: float = 0.8
    """Of the radius; a taller one is a can"""


SURVEY, PARTS, SETTLING = SurveySettings(), PartSettings(), SettlingSettings()
BACKGROUND, GROUPING = BackgroundSettings(), GroupingSettings()
GRAPH, SPECTRAL, EXTRACTION = GraphSettings(), SpectralSettings(), ExtractionSettings()
