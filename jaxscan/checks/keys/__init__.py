"""Which random keys are consumed more than once."""
