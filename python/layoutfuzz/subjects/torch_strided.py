"""PyTorch's ordinary tensors, with views, any order of the axes, out= and autograd"""

from layoutfuzz.pytorch.graphs import Functions


class Strided(Functions):
    pass
