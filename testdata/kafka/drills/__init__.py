"""Drills: damage a real cluster, do what kfsck says, and see what consumers get."""
