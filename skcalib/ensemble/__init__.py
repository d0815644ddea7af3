"""Members fitted on shared folds, and their blend."""
