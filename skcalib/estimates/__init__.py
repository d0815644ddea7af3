"""From any model's estimates to class probabilities and expected costs."""
