"""The parts of the benchmark. Each has a `measure`, which adds its tables to the samples."""
