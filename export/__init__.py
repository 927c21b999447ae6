"""Checkpoint -> int8 ONNX -> C."""
