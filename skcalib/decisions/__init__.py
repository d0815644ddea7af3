"""From expected costs or scores to actions: availability, capacity and limits."""
