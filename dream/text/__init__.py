"""Reading plain text: words, a task's names, error lines and reflections."""
