"""The type of a vector. It stands apart so that a process which reads no vectors need not import NumPy."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
