"""Measuring accuracy, latency and cost."""
