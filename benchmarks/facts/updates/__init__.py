"""When a later statement gives another value in the same words, does it come first?"""
