"""Finding and covering the words that give a model away. No database."""

from annotation.masking.masker import MASK, Masked, Masker, Span

__all__ = ["MASK", "Masked", "Masker", "Span"]
