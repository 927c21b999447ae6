"""A wake word service that speaks the Wyoming protocol."""
