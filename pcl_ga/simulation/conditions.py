"""What differs between two pictures of one thing: the light, the camera and the range."""

from dataclasses import dataclass

import numpy as np

from pcl_ga.core.transforms import unit

type Rng = np.random.Generator
Triple = tuple[float, float, float]


@dataclass(frozen=True)
class Light:
    """The lamp, and what the colour camera makes of it."""

    lamp: Triple = (0, -0.66, -0.75)
    """The unit vector to it, in the camera's axes"""
    gains: tuple[float, ...] = (1, 1, 1)
    """Exposure times white balance, for red, green and blue"""
    ambient: float = 0.55
    """The share of the light that comes from all round"""
    gloss: float = 0
    """The brightness of highlights; 1 is white"""
    gamma: float = 1
    saturation: float = 1
    blur: float = 0
    """The deviation of the lens's blur, in pixels"""
    grain: float = 3
    """The deviation of each channel, of 255"""
    shift: tuple[float, ...] = (0, 0)
    """Pixels by which the colour image misses the depth image"""

    @classmethod
    def random(cls, rng: Rng) -> Light:
        """As rooms and consumer cameras vary."""
        return cls(
            lamp=random_lamp(rng, 0.45),
            gains=tuple(np.exp(rng.normal(0.1, 0.2) + rng.normal(0, 0.06, 3)).tolist()),
            ambient=rng.uniform(0.4, 0.85),
            gloss=0.5 * rng.random() ** 3,
            gamma=float(np.exp(rng.normal(0, 0.15))),
            saturation=float(np.exp(rng.normal(-0.05, 0.17))),
            blur=rng.uniform(0.3, 1.3),
            grain=rng.uniform(0.7, 4),
            shift=tuple(rng.normal(0, 0.7, 2).tolist()),
        )


@dataclass(frozen=True)
class DepthSensor:
    """A camera that triangulates. Its errors are metres at 1 m, and grow as the range squared."""

    noise: float = 0.0012
    """The deviation of errors that are alike over a few pixels"""
    ripple: float = 0
    """The deviation of the long waves that stereo matching adds"""
    ripple_size: float = 16
    """Half their length, in pixels"""
    step: float = 0.00285
    """Between the depths that it can report: a Kinect's lie 1.4 mm apart at 0.7 m"""
    smear: float = 0
    """The deviation of the blur that rounds edges and joins neighbours, in pixels"""
    jitter: float = 0
    """Pixels by which outlines wander"""
    grazing: float = 0.17
    """The cosine under which a surface returns too little light"""
    baseline: float = 0
    """Metres to the projector or second camera, whose shadows have no reading"""
    holes: float = 0
    """How much `grazing` varies from patch to patch"""
    fringe: float = 0
    """Pixels of the backdrop that cling to a lone object, as they do when it is cut from a frame"""

    @classmethod
    def structured_light(cls, rng: Rng) -> DepthSensor:
        """Like a Kinect or an Xtion: steps, ragged outlines and shadows."""
        return cls(
            noise=rng.uniform(0.0007, 0.0018),
            ripple=rng.uniform(0, 0.0007),
            smear=rng.uniform(0.4, 1.2),
            jitter=rng.uniform(0.3, 0.9),
            grazing=rng.uniform(0.12, 0.3),
            baseline=0.075,
            holes=0.06,
        )

    @classmethod
    def stereo(cls, rng: Rng) -> DepthSensor:
        """Like a RealSense: surfaces ripple by millimetres, and edges smear."""
        return cls(
            noise=rng.uniform(0.0003, 0.001),
            ripple=rng.uniform(0.0015, 0.0035),
            ripple_size=rng.uniform(8, 20),
            step=0.001,
            smear=rng.uniform(1.2, 2.8),
            jitter=rng.uniform(0.6, 1.3),
            grazing=rng.uniform(0, 0.15),
            baseline=0.05,
            holes=0.06,
        )


@dataclass(frozen=True)
class Conditions:
    light: Light = Light()
    sensor: DepthSensor = DepthSensor()
    distance: float = 0.7
    """Metres from the camera to what it is aimed at"""
    focal_length: float = 570.3
    """In pixels"""
    keeps_picture: bool = False
    """Whether a view comes with its mask and surroundings, as one that is cut from a frame"""

    @classmethod
    def random(cls, rng: Rng, stereo: bool | None = None) -> Conditions:
        """With either kind of depth sensor, unless `stereo` says which."""
        is_stereo = rng.random() < 0.5 if stereo is None else stereo
        sensor = DepthSensor.stereo(rng) if is_stereo else DepthSensor.structured_light(rng)
        return cls(Light.random(rng), sensor, rng.uniform(0.55, 1.1), rng.uniform(520, 680))


def random_lamp(rng: Rng, spread: float) -> Triple:
    """Somewhere above and behind the camera."""
    return tuple(unit(rng.normal((0, -0.7, -0.8), spread)))
