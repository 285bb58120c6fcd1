"""The training engine, and the toolkit for method authors.

Every tensor that depends on a seed has the seeds as its first axis, so that one step trains them
all. Names are imported on first use: subclassing `GCNMethod` does not import torch.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
