"""Compares weft with ONNX Runtime on whole models."""
