"""Which gradients reach a result, and which operations spoil them on the way."""
