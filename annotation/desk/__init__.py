"""The rater’s and the arbiter’s screens, and the endpoints that serve the same work to programs."""
