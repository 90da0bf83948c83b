import pytest

from annotation.families import family_of


@pytest.mark.parametrize(
    ("family", "names"),
    [
        ("OpenAI", ["gpt4o", "GPT-4.1", "o3-mini", "o1", "openai/something-new", "chatgpt-4o-latest"]),
        ("Google", ["gemma2", "gemini-2-0-flash-thinking", "models/gemini-pro"]),
        ("Meta", ["llama3-3", "meta-llama/Llama-3.1-8B", "opt-7b"]),
        ("Anthropic", ["claude-3-opus", "us.anthropic.claude-3-7-sonnet", "openrouter/anthropic/claude-x"]),
        ("DeepSeek", ["deepseek-r1", "DeepSeek-R1-Distill-Llama-70B"]),
        ("Alibaba", ["Qwen2.5-72B", "openai/qwen3", "ollama/qwq"]),
        ("Mistral", ["mixtral-8x7b", "mistralai/new"]),
        ("Microsoft", ["phi3-5"]),
        ("Yandex", ["YandexGPT 5", "gpt://b1g/yandexgpt/latest"]),
        ("Sber", ["GigaChat-Max", "ГигаЧат"]),
        ("EleutherAI", ["gpt-j-6b", "gpt-neox-20b"]),
        ("Cerebras", ["cerebras-gpt-6.7B"]),
        ("", ["dolphin", "pandalm-7b", "ollama/mine", "option-b", "metadata", "o3de", "gpt://b1g/new", ""]),
    ],
)
def test_a_name_gives_its_vendor(family, names):
    assert {name: family_of(name) for name in names} == dict.fromkeys(names, family)


def test_a_stated_family_beats_the_settings_which_beat_the_name():
    assert family_of("gpt-4o", stated="Acme", families={"gpt-4o": "Other"}) == "Acme"
    assert family_of("gpt-4o", families={"GPT-4o": "Other"}) == "Other"
    assert family_of("gpt-4o", stated="unknown") == ""


def test_a_known_vendor_has_one_spelling():
    assert {family_of("tuned", stated=stated) for stated in ("openai", " OpenAI ", "GPT")} == {"OpenAI"}
