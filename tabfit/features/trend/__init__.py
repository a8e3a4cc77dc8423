"""The trend: an index over time that is removed from the target before learners see it."""
