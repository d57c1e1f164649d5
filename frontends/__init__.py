"""The process that serves HTTP. It answers from the cache, or else sends a job to a worker."""
