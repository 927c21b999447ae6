"""The shipped models, their checkpoints and their recipes."""
