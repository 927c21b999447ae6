"""Builds, runs and measures exported C on emulated boards."""
