"""The English that the rules for facts without a key know."""

from dream.text.words import stem, vocabulary

SELF = vocabulary("i me my mine we us our user")
PRONOUNS = vocabulary("i we he she they it that this you")
DETERMINERS = vocabulary("the a an my our his her their its your this that 's")
PREPOSITIONS = vocabulary("in at on for to from by as with of into out since until")
BE = vocabulary("is are am was were be been being")
HAVE = vocabulary("has have had")
AUXILIARIES = BE | HAVE | vocabulary("do does did will can got")
FILLERS = DETERMINERS | PREPOSITIONS | BE | vocabulary("and about around approximately per over back o'clock")
DOLLARS = vocabulary("dollar dollars usd buck bucks")
EMPHATIC = vocabulary("new current correct right real actual latest updated")

IRREGULAR = dict(
    pair.split("/")
    for pair in vocabulary(
        """left/leave rose/rise risen/rise fell/fall fallen/fall went/go gone/go goes/go became/become
        grew/grow grown/grow sold/sell gave/give given/give took/take taken/take held/hold laid/lay
        brought/bring made/make began/begin has/have had/have ran/run drove/drive paid/pay"""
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
        "located in, located at, located on, headquartered in, hosted in, hosted on, "
        "deployed in, deployed to, stationed in, situated in, stored in, kept in, held in, held at",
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
        "place": "settle in",
        "employer": "join, hired by, hired at, start at, start with",
        "role": "promoted to, demoted to, appointed, start as, hired as",
        "owner": "reassigned to, handed to, passed to",
        "name": "renamed, renamed to",
    }
)
ATTRIBUTE_RELATIONS = {
    noun: relation
    for relation, nouns in {
        "place": "home location city residence venue",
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
        "deadline": "deadline due",
    }.items()
    for noun in lemmas(nouns)
}
SETTERS = lemmas(
    """change update switch reschedule postpone push shift move raise rise increase drop fall lower reduce cut
    go bump extend upgrade downgrade become grow jump climb decrease delay bring migrate turn adjust revise
    shorten reset slip relocate emigrate transfer rebook rotate resize scale shrink expand decline roll revert
    convert double"""
)
MOVING = lemmas("move relocate emigrate transfer")
SWAPS = lemmas("replace swap trade exchange")
SUCCEEDING = lemmas("replace succeed step")
# Verbs whose subject is the value: "Ana leads the team".
HELD_BY = {
    verb: relation
    for relation, verbs in {
        "leader": "lead head chair",
        "manager": "manage supervise",
        "owner": "own maintain",
    }.items()
    for verb in lemmas(verbs)
}
PERSONAL_RELATIONS = vocabulary("manager leader employer spouse")
NAMED_RELATIONS = vocabulary("place employer school role manager owner leader spouse name car")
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
# Before a number, a day or a time, these verbs say little more than "is".
LIGHT = lemmas(
    """have run use listen start begin take hold allow contain last pay meet seat serve measure accept keep
    support include occur go come sit stay get make total reach offer provide"""
)
# Verbs that name one of a subject's times or needs, by what they mean.
TIMED = {
    verb: verbs.split()[0]
    for verbs in (
        "end finish",
        "leave depart",
        "arrive land",
        "open",
        "close shut",
        "expire lapse",
        "renew",
        "ship launch",
        "need require",
    )
    for verb in lemmas(verbs)
}
FIXING = lemmas("cap limit fix configure estimate rate value restrict peg")
FONDNESS = lemmas("like love enjoy")
LIKING = FONDNESS | lemmas("hate want know eat drink")
VERBS = (
    {verb for verb, _ in (*SINGLE_RELATIONS, *ARRIVALS)}
    | {*SETTERS, *SWAPS, *ENDINGS, *LIGHT, *TIMED, *LIKING, *HELD_BY}
    | lemmas("speak play teach give need require owe")
)

# Nouns that add nothing to the one before them: "email address", "phone number".
GENERIC = lemmas(
    "address number status state time date day version count amount value level rate setting system tool dose"
    " dosage quantity total figure"
)
STATUS = lemmas("status state")
# Nouns that name a property with one value, and nouns for what one may have several of.
ATTRIBUTES = lemmas(
    """favourite favorite preferred default primary main type colour color size plan tier level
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
        "state": "up down online offline enabled disabled active inactive open closed passing failing broken "
        "fixed blocked done resolved complete completed cancelled canceled paused healthy degraded approved "
        "rejected pending",
        "marriage": "single married divorced engaged widowed",
        "diet": "vegetarian vegan pescatarian",
        "access": "public private",
        "frequency": "hourly daily nightly weekly monthly quarterly yearly annually",
    }.items()
    for word in words.split()
}
FIGURES = vocabulary("day clock number email")
UNITS = {
    unit + plural: measure
    for measure, units in {
        "time": "ms millisecond second sec minute min hour hr day night week month quarter year",
        "money": "dollar usd buck euro eur pound gbp yen cent franc",
        "data": "byte kb mb gb tb kib mib gib tib megabyte gigabyte terabyte",
        "length": "mm cm m km metre meter kilometre kilometer mile feet foot",
        "mass": "g gram kg kilo kilogram lb tonne",
        "share": "percent",
    }.items()
    for unit in units.split()
    for plural in ("", "s")
}
