"""Pairs the tensors of two models in different formats, where ops and names prove little."""
