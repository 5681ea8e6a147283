"""The parts of the trial of `kfsck forecast` against a real broker."""
