"""Control flow, for any analysis that supplies its own values and the way to join them."""
