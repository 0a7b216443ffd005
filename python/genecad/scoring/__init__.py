"""Running a model: windows, batches, devices and the fast paths."""
