"""Find facts and decisions in English by their wording, with no model."""

import re
from collections.abc import Iterator, Sequence

from dream.model import MASK
from forge_memory.capture.records import ASSISTANT, USER, Finding, Line

NAME = "rules"
_LONGEST_SENTENCE = 400
_FEWEST_WORDS = 3


def _any_of(phrases: str) -> re.Pattern[str]:
    """Phrases end at a semicolon. A line break and its indent count for nothing."""
    joined = "|".join(each.strip() for each in re.sub(r"\n +", "", phrases).split(";"))
    return re.compile(rf"\b(?:{joined})(?!\w)", re.IGNORECASE)


_SENTENCE_END = re.compile(
    r"(?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St|vs)\.)(?<!\bMrs\.)(?<!\b(?:e\.g|i\.e|a\.m|p\.m)\.)(?<=[.!?])\s+"
)
_FILLER = re.compile(
    r"(?:[-*•]\s+|\d+[.)]\s+|(?:hi|hello|hey|ok|okay|so|well|oh|thanks|great|yes|yeah|sure|btw|fyi"
    r"|by the way|for context)\b[,!:]\s*)*",
    re.IGNORECASE,
)
_ASKED_TO_KEEP = re.compile(
    r"(?:please )?(?:(?:remember|note|keep in mind|for the record)(?: that|[:,])"
    r"|remember(?= (?:I|my|we|our)\b)) ",
    re.IGNORECASE,
)
_ADVERBS = r"(?: (?:also|now|still|just|really|usually|always|never|currently|recently|finally|actually|all"
_ADVERBS += r"|mostly|only|no longer|do not|don't|have|had)){0,3}"
_I = rf"(?:I|we)(?:'ve)?{_ADVERBS}"
_I_AM = rf"(?:I'm|I am|we're|we are){_ADVERBS}(?: not)?"
_DECISION = _any_of(
    rf"""{_I} (?:decided|agreed|chose|chosen|picked|settled on|opted|went with|ruled out);
    (?:let's|(?:I|we)(?:'ll| will| won't)) (?:not )?(?:go with|stick with|stick to|switch to|use|adopt|drop);
    {_I_AM} (?:going with|sticking with|switching to|standardi[sz]ing on|going to use);
    ^(?:decision|decided|agreed):; (?:the|our|my) (?:final )?decision (?:is|was);
    (?:team|board) (?:decided|agreed);
    it was (?:decided|agreed); from now on; going forward"""
)
_FACT = _any_of(
    rf"""{_I} (?:live|lived|work (?:at|for|as|in|on|from|remotely)
    |worked (?:at|for|as)|moved|relocated|prefer
    |use|speak|own|drive|study|studied|teach|manage|lead|graduated|joined|left|quit|grew up|adopted|bought|eat
    |drink|deploy|host|meant);
    {_I} (?:like|love|hate|dislike|enjoy)[ ]
    (?!(?:it|that|this|those|them|her|him|your?|how|the|what)\b|to\W*$)\w+;
    I was born; call me; I can(?:'t|not) (?:eat|drink|stand);
    I have (?:an?|one|two|three|four|five|\d+) (?:[\w-]+ )?(?:kids?|child(?:ren)?|sons?|daughters?|dogs?
    |cats?|brothers?|sisters?|allergy|degree|appointment);
    {_I_AM} (?:an? (?!bit\b|little\b|lot\b)\w+|allergic|vegan|vegetarian|married|retired|pregnant|diabetic
    |based|from|moving to|living|working (?:at|for|as)|\d+ years old);
    ^(?:(?:actually|also|and|but|sorry),? )?(?:my|our) (?!(?:question|problem|point|guess|bad|issue|code)\b)
    (?:[\w'-]+ ){{1,4}}?(?:is|are|was|lives|works|runs|uses|starts|ends|expires|has|moved);
    my name is; ^correction:;
    the (?:[\w-]+ )?(?:deadline|meeting|appointment|launch|release|budget|flight) (?:is|was|has been|moved);
    is due (?:on|by|in)"""
)
_NOT_ASSERTED = re.compile(
    r"(?:if|what if|suppose|imagine|pretend|assume|assuming|say|let's say|for example|e\.g\.|write|translate"
    r"|rewrite|when|should|can|could|would|how|what|why|do(?= (?:I|we|you)\b))\b|[>\"“]",
    re.IGNORECASE,
)


def extract(lines: Sequence[Line]) -> list[Finding]:
    """Only what people said: an assistant's words are not evidence about them."""
    return [finding for line in lines if line.speaker != ASSISTANT for finding in _findings(line)]


def _findings(line: Line) -> Iterator[Finding]:
    for sentence in _SENTENCE_END.split(line.text):
        text = _FILLER.sub("", sentence.replace("**", ""), count=1)
        kept = _ASKED_TO_KEEP.match(text)
        text = text[kept.end() :] if kept else text
        if len(text) > _LONGEST_SENTENCE or len(text.split()) < _FEWEST_WORDS or MASK in text:
            continue
        if text.rstrip("!\"”')").endswith(("?", ":")) or (not kept and _NOT_ASSERTED.match(text)):
            continue
        plain = text.replace("’", "'")
        decided = bool(_DECISION.search(plain))
        if kept or decided or _FACT.search(plain):
            text = text[0].upper() + text[1:]
            yield Finding(
                # Among several people, "I" needs its name.
                text=text if line.speaker == USER else f"{line.speaker}: {text}",
                line=line,
                quote=sentence,
                extractor=NAME,
                is_decision=decided,
            )
