"""gtlab renders the true image of a scene, with error bars, and measures techniques against it."""

import lazy_loader

# Not lazy: another wheel could else load an older libstdc++ first, which conda's Embree refuses.
from gtlab import _core  # noqa: F401
from gtlab import console as _console
from gtlab.version import VERSION

__version__ = VERSION

_console.spell_out_symbols()

# __init__.pyi lists the public names, and each is imported on its first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
