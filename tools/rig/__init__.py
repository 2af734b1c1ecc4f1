"""What the end-to-end tests, the benchmarks and the real faults share: servers on loopback, clients, and mail."""
