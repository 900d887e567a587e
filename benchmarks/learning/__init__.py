"""The learning curve: a scripted agent in a simulated world, with one memory after another."""
