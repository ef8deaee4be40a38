"""`support-desk`: example 09's graph on real tickets, losing none and paying none twice."""
