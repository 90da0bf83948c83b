"""Words that researchers put in their models' names, and that a text may use with no thought of a model."""

import re

# Labels of experiments, and the stock of legal prose. These are no names, with a capital or without.
EVERYDAY = frozenset(
    """
    the and for with without non not from only all any one two three first second third last next other others
    our ours own mine your this that none unknown default main full half part plain simple basic raw pure clean
    model base baseline human humans people person expert reference gold golden practice training control test
    trial pilot demo sample example dummy fake real true false random manual auto new old current latest
    previous prior early late legacy before after final draft original revised edited improved updated initial
    candidate best good better bad worse worst poor weak strong right wrong correct small medium large big tiny
    long short high low fast slow quick deep light heavy hard soft easy cheap free paid open closed source
    public private local remote internal external house custom general generic standard normal regular special
    stable smart safe strict brief concise detailed verbose formal neutral friendly alpha beta gamma delta zero
    few shot fine tuned finetuned prompt prompted context retrieval search web tool tools agent chain thought
    thinking reasoning step system assistant bot chat text answer response reply output result summary analysis
    review report note notes version variant option arm group set run round stage level type class mode method
    setup team company vendor product production release service client customer user teacher student junior
    senior writer author editor reviewer helper adviser advisor consultant analyst left says said thinks here
    data document doc docs file law laws legal lawyer attorney counsel solicitor barrister paralegal associate
    partner clerk judge jury court justice case contract clause lease tax claim act code statute rule rules
    policy compliance risk patent notary audit finance bank credit insurance labor labour family property trade
    business medical health doctor english russian ground grounds truth temperature ensemble retriever hybrid
    mixed prompts examples facts fact rewrite repair critic self native foreign untuned instruction opt command
    palm nova flan
    модель база базовая человек люди эксперт эталон эталонная образец пример контроль контрольная тренировка
    тренировочная тест тестовая проба пилот дообученная обученная исходная новая старая текущая прежняя первая
    вторая третья другая прочие наша наши своя большая малая средняя быстрая краткая подробная простая полная
    лучшая худшая сильная слабая открытая закрытая локальная внешняя основная итоговая ручная черновик оригинал
    альфа бета гамма дельта без для при после ответ вопрос система вариант версия группа режим метод поиск
    промпт контекст агент бот чат текст анализ обзор вывод итог заключение помощник ассистент нейросеть стажер
    студент автор редактор клиент компания команда продукт сервис документ право правовая юридическая закон
    законный юрист адвокат нотариус прокурор судья суд арбитр арбитраж юстиция правосудие кодекс норма статья
    практика дело иск спор договор контракт сделка аренда ипотека налог банк кредит труд патент риск защита
    совет консультация консультант справка специалист аналитик врач русская лама сонет вы вам вас ваш ваша прод
    """.split()
)
# Say how a model was made. With a word above they make a name (`legal-bert`), but are none alone.
TECHNICAL = frozenset(
    """
    llm slm gpt bert rag sft dpo ppo grpo rlhf lora qlora cot moe gguf awq gptq instruct distill ckpt checkpoint
    epoch api dev prod exp rus eng org models mini nano lite pro max plus turbo ultra preview flash coder vision
    tech labs hub
    """.split()
)
# Names that are also words. With a capital they count as names.
ALSO_WORDS = frozenset(
    """
    meta llama opus sonnet haiku bard phi cohere moonshot perplexity copilot bloom falcon granite sonar codex
    mistral vicuna amazon atlas titan orca dolphin zephyr phoenix eagle hawk owl fox wolf lion tiger bear raven
    sage oracle mentor scout guide compass beacon spark flash star sun moon sky storm wind river stone rock oak
    shield sword scale scales gavel verdict precedent lexicon advocate guardian sentinel genius wizard echo
    prism vector matrix apex summit horizon harbor bridge anchor buddy vanilla solar aurora mercury jade ruby
    pearl command-a
    мета опус хайку сайга вихрь атлас титан сокол орел сова лиса волк медведь оракул наставник компас маяк искра
    звезда ветер щит меч весы вердикт прецедент гарант правовед законник советник защитник страж знаток мудрец
    гений вектор горизонт мост якорь спутник магистраль нейро гига
    """.split()
)
# So is, most likely, a word that ends like a participle, an English adjective or an abstract noun.
WORDLIKE = re.compile(r".{3,}(?:ed|ing|ive|ful|less|ous|able|ic|ly|tion|sion|ment|ness|ity|ние|ость)")


def is_everyday(word: str) -> bool:
    """For a folded word. A Russian adjective, as in «Судебная практика», only describes a model."""
    stem = re.sub("(?:ы|и|а|ом|s)$", "", word)
    return word in EVERYDAY or stem in EVERYDAY or bool(re.fullmatch("[а-я]{4,}(?:ый|ий|ой|ая|яя|ое|ые)", word))
