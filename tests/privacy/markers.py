"""Words that occur nowhere else, and look like any program, flag or name."""

import random
import re
import string


class Markers:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.planted = {}
        """Each marker, with where it was put."""

    def new(self, where):
        marker = "zq" + "".join(self.random.choices(string.ascii_lowercase, k=8))
        self.planted[marker] = where
        return marker

    def fill(self, template):
        """With a new marker for each @."""
        return re.sub("@", lambda _: self.new(template), template)

    def found_in(self, *texts):
        """Where those were put that these texts hold."""
        held = set(re.findall("zq[a-z]{8}", "\n".join(map(str, texts)).lower()))
        return {where for marker, where in self.planted.items() if marker in held}
