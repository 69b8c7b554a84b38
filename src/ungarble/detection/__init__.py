"""Where evidence is weighed, and the answer that comes of it."""
