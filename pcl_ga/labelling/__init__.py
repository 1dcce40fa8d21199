"""Teaching from labelled frames: their views, and corrections to a gallery."""
