"""The dialects. Nothing outside this folder asks which one it has."""

from passlens.core.dialects.registry import definition_of, definitions

__all__ = ["definition_of", "definitions"]
