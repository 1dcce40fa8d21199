"""Everything that is kept between runs, in HDF5."""
