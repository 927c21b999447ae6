"""The torch side: from transcribed speech to a checkpoint."""
