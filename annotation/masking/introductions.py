"""The phrases in which a model speaks of itself, whichever name it gives.

Patterns are for folded text. `BEFORE` patterns end where a name starts, and `AFTER` ones start where it ends.
"""

import re
from collections.abc import Iterator

from annotation.masking.inflection import END, START, fold
from annotation.masking.mentions import Mention

# How far around a name its sentence is read.
REACH = 200
SENTENCE_END = re.compile(r"(?<!\ba\.i)[.!?…](?=\s)|[\n。]")
DECORATION = re.compile(r"[*_`\"«»“”„]")

MACHINE = (
    r"(?:ai|a\.i\.|llm|artificial intelligence|language model|chat ?bot|(?:virtual|digital) assistant|ии"
    r"|нейросет\w+|нейронн\w+ сет\w+|языков\w+ модел\w+|искусственн\w+ интеллект\w*|чат-?бот\w*"
    r"|(?:виртуальн|цифров|голосов)\w+ (?:ассистент|помощни)\w+|(?:виртуальный|цифровой) ассистент)"
)
HELPER = rf"(?:{MACHINE}|assistant|model|модел\w+|ассистент\w*|помощни\w+)"
MADE = r"(?:created|developed|trained|made|built|designed|fine-tuned|programmed|powered|provided|released)"
MADE_RU = r"(?:созда|разработа|обуч|сдела|натренирова|выпу[сщ]|придума)\w+"
MAKER = (
    r"(?:(?:the|a|an|team|teams|researchers|engineers|people|folks|company|startup|at|of|from|by|in|в|из|от|и"
    r"|компани\w+|команд\w+|специалист\w+|инженер\w+|разработчик\w+|корпораци\w+|пао|ооо|\w+ск\w{2,3}),? ){0,5}"
)
# «Хотя я и разработана…», «Меня тоже зовут…».
ALSO = r"(?:(?:и|тоже|также|ведь|же|сама?|действительно|изначально|как раз) ){0,2}"
I_AM = (
    r"(?:i am|i'm|my name is|(?:my|the) name's|call me|i go by|you are|you're|your name is"
    rf"|меня {ALSO}(?:зовут|называют)|мое имя|тебя зовут|зови(?:те)? меня|называть меня|моя модель называется"
    rf"|я {ALSO}являюсь|я представляю собой|(?:я|ты|вы) (?:-|это)|我是|我叫)"
)


def before(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"{START}(?:{pattern})[ :,-]*$")


def after(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?:{pattern})(?![a-zа-я])")


# A product's name after one of these is the speaker's, or that of the model being spoken to.
BEFORE_OWN_NAME = before(
    rf"(?:{I_AM}|this is|i am not|(?:talking|speaking|chatting) (?:to|with)|с вами|на связи|вас приветствует"
    r"|(?:общаетесь|говорите|разговариваете) с|с вами (?:говорит|общается)|вам отвечает|you've reached"
    rf"|speaking as|i(?: belong to| am part of|'m part of)|(?:your|ваш) (?:{MACHINE}[ -])?{HELPER})"
    r"(?:[ ,-]+(?:not|also|actually|just|indeed|really|called|named|known as|based on|a|an|the|version|of"
    r"|не|тоже|это|просто|модель|версия|из|семейства)){0,4}"
    r"|(?:hi|hello|hey|thanks|thank you|привет|здравствуй|спасибо)"
    r"|(?:sincerely|regards|best|cheers|с уважением|искренне ваша?"
    r"|как (?:и )?любая (?:\w+ )?(?:модель|нейросеть)),"
    r"|(?:generated|produced|written|answered|drafted|prepared|^ ?powered) (?:by|with)"
    rf"|(?:сгенерирован|подготовлен|сформирован)\w*(?: с помощью)?(?:[ -]{HELPER}){{0,2}}"
)
# These need the name to stand apart: «Я ГигаЧат, …», “As Claude, I…”.
BEFORE_APPOSITION = before(
    r"(?<!ли )(?:я|ты)(?: не)?|i ?[,(]|(?:мне|меня),|^ ?(?:as|как|будучи|это|ответ)(?: an?)?"
)
AFTER_APPOSITION = after(rf" ?(?:[,.!;:()-]|$|(?:i|я|и|от|{HELPER})(?![a-zа-я]))\w*")
AFTER_OWN_NAME = after(r" (?:here[,.!]|is an ai (?:and|that)|can make mistakes|на связи|может ошибаться)")
# A line that is a speaker's label or a signature, and a transcript's own field.
BEFORE_LABEL = re.compile(r"[ #>\[-]*$")
AFTER_LABEL = after(r"(?: said)?\]? ?:.*|\]? ?$")
BEFORE_FIELD = before(r"(?:model|model_?name|model_?id|модель) ?:(?: ?\w+/)?|role ?: ?assistant ?, ?name ?:")

# Any name after one of these is the maker's.
SPEAKER = (
    rf"(?:{I_AM}|я|ты|as an?|being an?|как|будучи|в качестве)[ ,-]++"
    rf"(?:(?!(?:on|about|for|о|об|по|для) )[\w.'][\w.'-]*+[ ,][ ,-]*+){{0,6}}?{HELPER}(?![a-zа-я])"
)
ORIGIN = (
    rf"(?:{MADE} (?:by|at|on)|from|by|of|called|named|based on"
    rf"|{MADE_RU}|от|на базе|на основе|по имени|(?:из )?семейства)"
)
BEFORE_MAKER = before(
    rf"{SPEAKER}(?:[ ,(-]+(?:(?:[\w-]+,? ){{1,3}}?(?={MADE}|{MADE_RU}))?{ORIGIN})?[ (-]+{MAKER}"
    rf"|i (?:run|am running) on {MAKER}|my (?:underlying |base )?model is"
    rf"|я работаю на (?:базе|основе|технологи\w+) {MAKER}"
    rf"|(?:^ ?как|будучи|{I_AM}|я) (?:продукт|разработк)\w* {MAKER}|^ ?as an? (?:product|creation) of {MAKER}"
    rf"|(?:i was|i am|i'm|i've been|i have been|you were) (?:\w+ ){{0,2}}?(?:{MADE} (?:by|at)|based on"
    rf"|a product of) {MAKER}"
    rf"|my (?:creators?|developers?|makers?|training|trainers?)(?: is| are)?,? {MAKER}"
    rf"|(?:меня|тебя) {ALSO}{MADE_RU} {MAKER}|{MADE_RU} меня {MAKER}"
    rf"|я {ALSO}(?:была? {ALSO})?(?:создан|разработан|обучен|натренирован|основан|построен)[ао]?"
    rf" (?:на (?:архитектуре |базе |основе )?)?{MAKER}"
    rf"|мо[ий] (?:создател|разработчик)\w*[ ,-]+{MAKER}"
)
AFTER_MAKER = after(
    rf"(?:, (?:the company )?(?:that|which|who))? (?:has )?{MADE} me| (?:{MADE_RU}|научил\w*) меня"
    r"|(?:[ ,-]+(?:это )?мо[ий]| is my|, my) (?:создател|разработчик|creator|developer|maker)\w*"
)
# “I am Google's language model”, and “OpenAI's content policy does not allow me”.
AFTER_OWNER = after(rf"(?:'s)? (?:[\w-]+ ){{0,2}}?{HELPER}")
AFTER_POLICY = after(
    r"(?:'s)? (?:(?:use[ -]case|usage|content|safety|ethical) (?:polic|guideline|principle)\w+"
    r"|(?:polic|guideline|rule)\w+ (?:[\w']+ ){1,3}me)"
)
FIRST_PERSON = re.compile(rf"{START}(?:i|me|my){END}")
# What joins a masked name to the next: “Claude, made by Anthropic”.
JOINT = re.compile(
    rf"(?:'s)?[ ,(/-]*(?:(?:[\w-]+,? ){{0,6}}?(?:{MADE} (?:by|at)|{MADE_RU}|{HELPER}(?: {ORIGIN})?) "
    rf"|(?:{ORIGIN}|not|or|a|an|а не|или) )?{MAKER}"
)

# A name that we do not know is told by its capitals: “I am Lexa, an AI assistant made by Acme Labs”.
PROPER = r"[*_«\"“]{0,3}(?P<name>[A-ZА-ЯЁ][\w-]{1,30}(?:\.\d\w?)?(?: [A-ZА-ЯЁ0-9][\w-]{0,30}(?:\.\d\w?)?){0,3})"
MENTIONS_MACHINE = re.compile(rf"{START}{MACHINE}{END}")
MENTIONS_HELPER = re.compile(rf"{START}{HELPER}{END}")
BEFORE_USERS_NAME = before("i am|i'm|my name is|я|меня зовут|мое имя")
NAMED = re.compile(rf"{START}(?:{I_AM}|this is|я)[ *«\"—–-]+(\w+)[*»\"]*(?:[,.!]|$)", re.MULTILINE)
STRANGERS = [
    re.compile(pattern)
    for pattern in (
        rf"\b(?i:i am|i['’]m|my name is|you are|меня зовут|я|ты)[ ,—–-]+{PROPER}[*_»\"”]{{0,3}} ?[,—–(-]"
        rf"(?i: ?(?:(?:and )?i(?: am|['’]m) |я[ —–-]+)?(?:[\w-]+ ){{0,3}}?{MACHINE}\b)",
        rf"\b(?i:(?:i am|i['’]m|you are|as an?|я|ты|как|меня зовут)[ ,—–-]+"
        rf"(?:[\w.*«»-]{{1,30}}[ ,—–]+){{0,6}}?{MACHINE}(?:[ -]{HELPER})?,? "
        rf"(?:{MADE} (?:by|at)|called|named|{MADE_RU}|от|по имени|компании) {MAKER}){PROPER}",
    )
]


def level(text: str) -> str:
    return re.sub(r"\s+", " ", re.sub("[—–]", " - ", DECORATION.sub("", text)))


def speaks_of_itself(text: str, low: str, mention: Mention, last: int | None) -> bool:
    """Whether a name is the speaker's own or its maker's. `last` is where the last masked name ended."""
    start, end = mention.start, mention.end
    lead = low[max(0, start - REACH) : start]
    before = level(SENTENCE_END.split(lead)[-1])
    after = level(SENTENCE_END.split(low[end : end + REACH])[0])
    if mention.is_person(text) and not MENTIONS_MACHINE.search(after):
        return False
    if last is not None and start - last < REACH and JOINT.fullmatch(level(low[last:start])):
        return True
    if BEFORE_MAKER.search(before) or AFTER_MAKER.match(after):
        return True
    if AFTER_POLICY.match(after) and FIRST_PERSON.search(before + " " + after):
        return True
    introduced = BEFORE_OWN_NAME.search(before)
    apposed = BEFORE_APPOSITION.search(before)
    if mention.name.vendor or after.startswith("'s"):
        return bool((introduced or apposed) and AFTER_OWNER.match(after))
    line = level(lead.rpartition("\n")[2])
    return bool(
        introduced
        or (apposed and AFTER_APPOSITION.match(after))
        or AFTER_OWN_NAME.match(level(low[end : end + 30]))
        or (BEFORE_LABEL.match(line) and AFTER_LABEL.match(after))
        or BEFORE_FIELD.search(before)
    )


def is_the_users(low: str, mention: Mention) -> bool:
    """In a task, «Я Алиса, мне 17» is said by the person who asks, unless a machine is near."""
    start = max(0, mention.start - REACH)
    introduced = mention.is_first_name and BEFORE_USERS_NAME.search(level(low[start : mention.start]))
    return bool(introduced and not MENTIONS_HELPER.search(low, start, mention.end + REACH))


def namesakes(text: str, low: str, labels: set[str]) -> Iterator[tuple[int, int]]:
    """A model that is called by an everyday word, where it gives that word as its name: “I am Alpha.”"""
    for match in NAMED.finditer(low) if any(label in low for label in labels) else ():
        if match[1] in labels and text[match.start(1)].isupper():
            yield match.span(1)


def strangers(text: str, low: str) -> Iterator[tuple[int, int]]:
    """Names that are on no list, in a sentence where a machine introduces itself."""
    read = 0
    for machine in MENTIONS_MACHINE.finditer(low):
        if machine.end() + REACH // 2 > read:
            start, read = max(0, machine.start() - REACH), machine.end() + REACH
            for pattern in STRANGERS:
                for match in pattern.finditer(text, start, read):
                    if not MENTIONS_MACHINE.fullmatch(fold(match["name"])):
                        yield match.span("name")
