"""Testing limits, and choosing a rule that meets them."""
