"""A benchmark harness for learning on graphs with few labels.

Names are imported on first use, so that the command line starts without NumPy or torch.
The list of them is `__init__.pyi`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
