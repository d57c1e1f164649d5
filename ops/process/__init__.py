"""What every process of a farm shares: its life cycle, its settings and the listening port."""
