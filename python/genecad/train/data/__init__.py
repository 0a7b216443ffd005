"""From annotated genomes to batches of training windows."""
