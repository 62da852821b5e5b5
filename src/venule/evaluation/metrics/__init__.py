"""Error rates and their intervals, from scores alone."""
