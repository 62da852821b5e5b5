"""Finding the stored codes that a probe resembles."""
