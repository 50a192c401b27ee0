"""Find the faults that make a register untrue. Each kind of fault has a file."""
