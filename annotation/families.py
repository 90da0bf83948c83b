"""Which vendor made a model or judge."""

import re
from collections.abc import Mapping

# Family -> the names of the vendor and of its models, as they begin a word of a model's name.
NAMES: dict[str, tuple[str, ...]] = {
    "OpenAI": ("openai", "chatgpt", "gpt", "davinci", "codex"),
    "Anthropic": ("anthropic", "claude", "sonnet", "opus", "haiku"),
    "Google": ("google", "gemini", "gemma", "codegemma", "medgemma", "palm", "bard", "flan"),
    "Meta": ("meta", "facebook", "llama", "codellama", "opt"),
    "DeepSeek": ("deepseek",),
    "Alibaba": ("alibaba", "qwen", "qwq", "tongyi"),
    "Mistral": (
        *("mistral", "mistralai", "mixtral", "ministral", "codestral", "pixtral", "magistral", "devstral"),
    ),
    "Microsoft": ("microsoft", "phi"),
    "Yandex": ("yandex", "yandexgpt", "yagpt", "aliceai", "alice ai", "алиса ai", "яндекс", "яндексgpt"),
    "Sber": ("sber", "gigachat", "rugpt", "сбер", "гигачат"),
    "xAI": ("xai", "x-ai", "grok"),
    "Cohere": ("cohere", "command-r", "command-a", "aya"),
    "Amazon": ("amazon", "nova-micro", "nova-lite", "nova-pro", "nova-premier"),
    "Moonshot": ("moonshot", "moonshotai", "kimi"),
    "Zhipu": ("zhipu", "z-ai", "glm", "chatglm"),
    "MiniMax": ("minimax",),
    "Baidu": ("baidu", "ernie"),
    "Tencent": ("tencent", "hunyuan"),
    "ByteDance": ("bytedance", "doubao"),
    "NVIDIA": ("nvidia", "nemotron"),
    "IBM": ("ibm", "granite"),
    "AI21": ("ai21", "jamba"),
    "Ai2": ("allenai", "olmo"),
    "01.AI": ("01-ai", "yi"),
    "TII": ("tiiuae", "falcon"),
    "Perplexity": ("perplexity", "sonar"),
    "Hugging Face": ("smollm",),
    "BigScience": ("bigscience", "bloom", "bloomz"),
    "Cerebras": ("cerebras-gpt",),
    "EleutherAI": ("eleutherai", "pythia", "gpt-j", "gpt-neo", "gpt-neox"),
    "Helsinki-NLP": ("opus-mt",),
    "Nomic": ("gpt4all",),
    "Human": ("human", "humans", "человек"),
}
FAMILY_BY_NAME = {name: family for family, names in NAMES.items() for name in (family.casefold(), *names)}
# Longest first, so that `gpt-j` is found before `gpt`. No letter may touch it: `dolphin` is not Phi.
KNOWN_NAME = re.compile(
    rf"(?<![^\W\d_])({'|'.join(map(re.escape, sorted(FAMILY_BY_NAME, key=len, reverse=True)))})(?![^\W\d_])"
)
OPENAI_REASONING = re.compile(r"o[134](?![^\W_])")


def family_of(name: str, *, stated: str = "", families: Mapping[str, str] | None = None) -> str:
    """The family as stated in a file, else in the study's `[families]`, else by the name. Empty if unknown.

    A known vendor has one spelling, so a stated `openai` is kin to a judge called `gpt-4o`.
    """
    listed = {key.casefold(): family for key, family in (families or {}).items()}
    if given := stated.strip() or listed.get(name.casefold(), "").strip():
        return "" if given.casefold() == "unknown" else FAMILY_BY_NAME.get(given.casefold(), given)
    # The last part of `host/vendor/model` says the most: `openai/qwen3` is Qwen behind OpenAI's protocol.
    for part in reversed(name.casefold().removeprefix("gpt://").split("/")):
        if OPENAI_REASONING.match(part):
            return "OpenAI"
        if found := KNOWN_NAME.search(part):
            return FAMILY_BY_NAME[found[1]]
    return ""
