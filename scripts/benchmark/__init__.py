"""What scripts/bench and scripts/measure_interfaces.py share."""
