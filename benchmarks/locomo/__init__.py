"""Find the turns of a long conversation that answer a question. The data set's path is an argument."""
