"""Everything that is kept between runs, in HDF5."""

import os
from pathlib import Path


def is_gallery_file(path: object) -> bool:
    """By its name alone, where a model, a cloud or a data set could stand too."""
    return isinstance(path, str | os.PathLike) and Path(path).suffix.lower() in (".h5", ".hdf5")
