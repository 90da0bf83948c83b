"""The names of models and vendors, and the phrases in which a model speaks of itself.

Patterns are for folded text. `BEFORE` patterns end where a name starts, and `AFTER` ones start where it ends.
"""

import re

from annotation.masking.inflection import END, START

# Also the names of people, so a surname after one clears it.
PERSONAL = "Claude, Gemma, Kimi, Bard, Mistral, Клод, Алиса, Джемма, Кими".split(", ")
PRODUCTS = (
    "ChatGPT, GPT, Gemini, Llama, Mixtral, Codestral, Le Chat, DeepSeek, Qwen, Tongyi Qianwen, Phi, Grok, "
    "Copilot, Bing Chat, Perplexity, Command R, ChatGLM, GLM, Vicuna, Nemotron, ERNIE Bot, Meta AI, GigaChat, "
    "Alice AI, YandexGPT, YaGPT, Saiga, Vikhr, T-lite, T-pro, Cotype, "
    "ЧатГПТ, ЧатGPT, Чат Джипити, ГигаЧат, ЯндексГПТ, ЯндексGPT, Джемини, "
    "Гемини, Ллама, Мистраль, Дипсик, Квен, Грок, Сайга, 通义千问, 文心一言"
).split(", ")
VENDORS = (
    "OpenAI, Anthropic, Google, DeepMind, Meta, Facebook, Microsoft, Alibaba, xAI, Cohere, Moonshot, Zhipu, "
    "Baidu, NVIDIA, Amazon, IBM, LMSYS, Yandex, Sber, Sberbank, SberDevices, Яндекс, Сбер, Сбербанк, Гугл, "
    "Антропик, Майкрософт, Алибаба, MTS AI, МТС, Т-Банк, 阿里云, 深度求索"
).split(", ")
# Those of the above that name no person, animal or thing, and no company outside this trade.
UNMISTAKABLE = (
    "ChatGPT, Mixtral, Codestral, DeepSeek, Qwen, ChatGLM, Nemotron, GigaChat, YandexGPT, YaGPT, Cotype, "
    "OpenAI, Anthropic, ЧатГПТ, ЧатGPT, ГигаЧат, ЯндексГПТ, ЯндексGPT, Дипсик, Антропик"
).split(", ")
# What a model whose name starts so calls itself in Russian.
IN_RUSSIAN = {"claude": "Клод", "gemini": "Джемини", "gemma": "Джемма", "yandex": "Алиса", "alice": "Алиса"}
# Parts of a model's name that people use in place of the whole.
NICKNAMES = ("sonnet", "opus", "haiku")
# What researchers call their models when they do not name them. These are ordinary words.
GENERIC = frozenset(
    "model models base baseline human humans expert lawyer reference gold fine tuned finetuned fine-tuned "
    "system assistant answer response output test new old our ours the legal law small large other unknown "
    "chat text none модель база базовая человек эксперт юрист эталон дообученная ответ система новая".split()
)

# «Claude 3.5 Sonnet» is one name.
EDITION = (
    r"(?:[ _:-]?(?:v?\d[a-z0-9]{0,8}(?:\.\d[a-z0-9]{0,4}){0,2}|r1|(?:sonnet|opus|haiku|instant|pro|flash|ultra"
    r"|nano|mini|turbo|max|lite|plus|large|medium|small|instruct|chat|coder|preview|oss|ai|cloud|labs?|research"
    rf"|deepmind|code|про|макс|лайт){END})){{0,6}}"
)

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
I_AM = (
    r"(?:i am|i'm|my name is|(?:my|the) name's|call me|i go by|you are|you're|your name is"
    r"|меня зовут|мое имя|тебя зовут|зови(?:те)? меня|называть меня|меня называют|моя модель называется"
    r"|я являюсь|я представляю собой|(?:я|ты|вы) (?:-|это)|我是|我叫)"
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
    r"(?:[ ,-]+(?:not|actually|just|indeed|really|called|named|known as|based on|a|an|the|version|of"
    r"|не|это|просто|модель|версия|из|семейства)){0,4}"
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
    rf"|i (?:run|am running) on {MAKER}|my (?:underlying |base )?model is|я работаю на (?:базе|основе) {MAKER}"
    rf"|(?:i was|i am|i'm|i've been|i have been|you were) (?:\w+ ){{0,2}}?(?:{MADE} (?:by|at)|based on"
    rf"|a product of) {MAKER}"
    rf"|my (?:creators?|developers?|makers?|training|trainers?)(?: is| are)?,? {MAKER}"
    rf"|(?:меня|тебя) {MADE_RU} {MAKER}|{MADE_RU} меня {MAKER}"
    rf"|я (?:была? )?(?:создан|разработан|обучен|натренирован|основан|построен)[ао]?"
    rf" (?:на (?:архитектуре |базе |основе )?)?{MAKER}"
    rf"|мо[ий] (?:создател|разработчик)\w*[ ,-]+{MAKER}"
)
AFTER_MAKER = after(
    rf"(?:, (?:the company )?(?:that|which|who))? (?:has )?{MADE} me| (?:{MADE_RU}|научил\w*) меня"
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

# Left in a response by one vendor's chat template, search tool or link tracker.
RESIDUE = re.compile(
    r"<[|｜][\w▁]{2,40}[|｜]>|<(?:start|end)_of_turn>|\[/?inst\]|【[\d:]{1,12}†[^】\n]{0,80}】"
    r"|:?contentreference\[oaicite:\d+\](?:\{index=\d+\})?|\ue200[^\ue201\n]{1,200}\ue201"
    r"|[?&]utm_source=(?:chatgpt|openai|perplexity|copilot|gemini|claude|deepseek)(?:\.com|\.ai)?"
    r"|(?<=\]\()https://ya\.ru/?(?=\))"
)
DOMAINS = ("chatgpt.com", "chat.openai.com", "claude.ai", "vertexaisearch.cloud.google.com", "giga.chat")
# What stands before and after a domain in a link. The punctuation after a link is the sentence's.
LINK_START = r"(?<![a-zа-я0-9-])(?:https?://)?(?:[\w-]{1,63}[.@]){0,6}"
LINK_END = (
    r"(?![a-zа-я0-9-]|\.[a-zа-я])(?::\d+)?"
    r"(?:[/?#](?:[^\s<>\"()\[\]|\\]|\([^\s()]{0,200}\))*(?<![.,;:!?*»']))?"
)
