"""Amazon EMR: the stack, its clusters, their steps and their logs."""
