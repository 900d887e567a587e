"""The English that the rules for facts without a key know."""

from dream.words import stem, vocabulary

SELF = vocabulary("i me my mine we us our user")
PRONOUNS = vocabulary("i we he she they it that this you")
DETERMINERS = vocabulary("the a an my our his her their its your this that 's")
PREPOSITIONS = vocabulary("in at on for to from by as with of into out since until")
BE = vocabulary("is are am was were be been being")
HAVE = vocabulary("has have had")
AUXILIARIES = BE | HAVE | vocabulary("do does did will can got")
FILLERS = DETERMINERS | PREPOSITIONS | BE | vocabulary("and about around approximately per over back o'clock")
CURRENCIES = vocabulary("dollar dollars usd buck bucks")

IRREGULAR = dict(
    pair.split("/")
    for pair in vocabulary(
        """left/leave rose/rise risen/rise fell/fall fallen/fall went/go gone/go goes/go became/become
        grew/grow grown/grow sold/sell gave/give given/give took/take taken/take held/hold laid/lay
        brought/bring has/have had/have ran/run drove/drive paid/pay"""
    )
)


def lemma(word: str) -> str:
    return stem(IRREGULAR.get(word, word))


def lemmas(words: str) -> frozenset[str]:
    return frozenset(map(lemma, words.split()))


def _phrases(table: dict[str, str]) -> dict[tuple[str, str], str]:
    return {
        (lemma(verb), particle): relation
        for relation, phrases in table.items()
        for verb, _, particle in (phrase.strip().partition(" ") for phrase in phrases.split(","))
    }


# Relations that hold one value at a time, by the verb and preposition that name them.
SINGLE_RELATIONS = _phrases(
    {
        "place": "live in, live at, live on, reside in, reside at, based in, based at, based out, "
        "located in, located at, located on, headquartered in, hosted in, hosted on, held in, held at",
        "employer": "work at, work for, employed by, employed at, employed with",
        "role": "work as, employed as, serve as",
        "school": "study at, enrolled at",
        "price": "cost, priced at, sell for, go for, retail for, retail at, charge",
        "pay": "earn",
        "manager": "report to, managed by",
        "owner": "owned by, belong to, maintained by, assigned to",
        "leader": "led by, headed by, run by",
        "spouse": "married to",
        "birth": "born in, born on",
        "name": "named, called, go by",
        "car": "drive",
        "preference": "prefer",
        "weight": "weigh",
        "deadline": "due, due on, due by, due in, due at",
        "": "set to, set at, set for, stand at, scheduled for, scheduled on, scheduled at, planned for, "
        "booked for, equal, happen on, happen at, fall on, remain",
    }
)
# The same relations, by a verb that says that the value has just changed.
ARRIVALS = _phrases(
    {
        "place": "move to, move into, relocate to, settle in, emigrate to",
        "employer": "join, hired by, hired at, start at, start with",
        "role": "promoted to",
        "name": "renamed, renamed to",
    }
)
ATTRIBUTE_RELATIONS = {
    noun: relation
    for relation, nouns in {
        "place": "home location city residence",
        "employer": "employer workplace",
        "role": "role title job occupation profession",
        "price": "price cost",
        "pay": "salary",
        "manager": "manager boss supervisor",
        "owner": "owner maintainer assignee",
        "leader": "lead leader head",
        "spouse": "wife husband spouse",
        "name": "name",
        "car": "car",
        "weight": "weight",
        "deadline": "deadline",
    }.items()
    for noun in lemmas(nouns)
}
SETTERS = lemmas(
    """change update switch reschedule postpone push shift move raise rise increase drop fall lower reduce cut
    go bump extend upgrade downgrade become grow jump climb decrease delay bring migrate turn adjust revise
    shorten reset slip"""
)
# Verbs that end something, with the relations that each can end. None is any.
ENDINGS = {
    verb: None if relations is None else vocabulary(relations) | lemmas(relations)
    for verbs, relations in (
        ("leave resign fire lay retire graduate", "employer place school role member attend"),
        ("sell", "car own have ride"),
        ("cancel", "have subscribe pay use book be"),
        ("stop quit cease abandon ditch uninstall", None),
    )
    for verb in lemmas(verbs)
}
# Verbs whose number, day or time is a setting of the subject.
STATIVE = lemmas(
    """have run use listen start begin end finish open close expire renew leave depart arrive take hold allow
    contain last ship launch meet pay owe need require support employ seat land serve measure accept keep"""
)
VERBS = (
    {verb for verb, _ in (*SINGLE_RELATIONS, *ARRIVALS)}
    | SETTERS
    | ENDINGS.keys()
    | STATIVE
    | lemmas("like love hate own eat drink speak play know want teach manage lead give replace")
)

# Nouns that name a property with one value, and nouns for what one may have several of.
ATTRIBUTES = lemmas(
    """favourite favorite preferred default primary main status state type colour color size plan tier level
    priority language editor timezone zone address nationality diet mode theme version region provider
    database currency username hostname branch cause major degree surname nickname format method"""
)
SEVERAL = lemmas(
    """friend colleague coworker sister brother sibling son daughter child kid cousin aunt uncle neighbour
    neighbor client customer teammate hobby member"""
)

_DAYS = """monday tuesday wednesday thursday friday saturday sunday tomorrow january february march april may
    june july august september october november december jan feb apr jun jul aug sep sept oct nov dec"""
# Words of one class exclude each other.
CLASSES = {
    word: name
    for name, words in {
        "day": _DAYS + " mondays tuesdays wednesdays thursdays fridays saturdays sundays",
        "clock": "noon midnight",
        "number": "zero one two three four five six seven eight nine ten eleven twelve twenty thirty",
        "colour": "red orange yellow green blue purple pink brown black white grey gray silver",
        "uptime": "up down online offline",
        "switch": "enabled disabled active inactive",
        "opening": "open closed",
        "marriage": "single married divorced engaged widowed",
        "diet": "vegetarian vegan pescatarian",
        "result": "passing failing",
        "decision": "approved rejected pending",
        "access": "public private",
        "frequency": "hourly daily nightly weekly monthly quarterly yearly annually",
    }.items()
    for word in words.split()
}
