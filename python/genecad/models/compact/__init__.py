"""The default family: small convolutional networks that a CPU runs quickly."""

from genecad.models.compact.network import CompactNetwork

__all__ = ["CompactNetwork"]
