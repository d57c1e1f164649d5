"""The admin port: metrics, status, health probes and purging, apart from the public port."""
