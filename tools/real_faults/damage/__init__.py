"""Harms the records of real stores, as scenarios/workloads/damage.cpp does in the simulator."""
