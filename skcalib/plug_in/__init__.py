"""Probabilities and expected costs from any model, for the plug-in rule."""
