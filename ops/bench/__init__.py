"""The benchmarks behind `unfurld bench`."""
