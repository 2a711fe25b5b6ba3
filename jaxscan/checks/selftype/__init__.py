"""Whether a method returns Self, and whether saying so is safe. `verdicts` is the way in."""
