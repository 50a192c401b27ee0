"""Episodes: what code keeps of a run, and gives to later runs of the same channel and repository."""
