"""Choose what to hand to a task. Pure: the index, the files and the clock are arguments."""
