"""Recognise objects in coloured point clouds, with descriptors evolved for them.

The public names are listed in __init__.pyi. Each loads its module when it is first used, so that a
command pays only for what it runs.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
