"""Faults of a real machine under the real server. Run it through tools/real-faults."""
