"""What is particular to each provider. A preset's headers and parameters go with every call."""

from typing import Any, NamedTuple

from django.utils.translation import gettext_lazy as _


class Provider(NamedTuple):
    title: Any
    base_url: str = ""
    key_env: str = ""
    headers: dict[str, str] = {}
    parameters: dict[str, Any] = {}
    # It refuses a prompt that is too long. The others may cut it and say nothing.
    refuses_long_prompts: bool = False
    limit_parameter: str = "max_tokens"
    currency: str = "USD"
    advice: Any = ""


PROVIDERS = {
    "openai": Provider(
        "OpenAI",
        "https://api.openai.com/v1",
        "OPENAI_API_KEY",
        parameters={"store": False},
        refuses_long_prompts=True,
        limit_parameter="max_completion_tokens",
        advice=_("Reasoning models reject temperature, and count their reasoning in max_completion_tokens."),
    ),
    "openrouter": Provider(
        "OpenRouter",
        "https://openrouter.ai/api/v1",
        "OPENROUTER_API_KEY",
        parameters={
            "provider": {"require_parameters": True, "data_collection": "deny"},
            "plugins": [{"id": "context-compression", "enabled": False}],
        },
        refuses_long_prompts=True,
        advice=_("It reports the cost of each call, so you need not enter prices."),
    ),
    "anthropic": Provider(
        "Anthropic",
        "https://api.anthropic.com/v1",
        "ANTHROPIC_API_KEY",
        refuses_long_prompts=True,
        advice=_("This endpoint may ignore the answer schema and seed, and reject temperature."),
    ),
    "gemini": Provider(
        "Gemini",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "GEMINI_API_KEY",
        refuses_long_prompts=True,
        advice=_("It rejects parameters that it does not know. Use a paid project for confidential texts."),
    ),
    "ollama": Provider(
        "Ollama",
        "http://127.0.0.1:11434/v1",
        advice=_(
            "Ollama cuts a prompt that does not fit its context, and the default context is small. "
            "Start it with OLLAMA_CONTEXT_LENGTH set above your longest prompt."
        ),
    ),
    "vllm": Provider(
        "vLLM",
        "http://127.0.0.1:8001/v1",
        refuses_long_prompts=True,
        advice=_(
            "Start vLLM with --port 8001, since its default port is Blindbench’s too. For a reasoning model, "
            "add --reasoning-parser, which keeps the thinking out of the reply."
        ),
    ),
    "yandex": Provider(
        "YandexGPT",
        "https://ai.api.cloud.yandex.net/v1",
        "YANDEX_API_KEY",
        headers={"x-data-logging-enabled": "false"},
        refuses_long_prompts=True,
        currency="RUB",
        advice=_("Name models as gpt://FOLDER/yandexgpt/latest. The folder is also sent as OpenAI-Project."),
    ),
    "gigachat": Provider(
        "GigaChat",
        "http://127.0.0.1:8090/v1",
        refuses_long_prompts=True,
        currency="RUB",
        advice=_("Run the vendor’s gpt2giga proxy, which renews the token and holds the root certificate."),
    ),
    "custom": Provider(_("Another OpenAI-compatible endpoint")),
}


def preset_at(base_url: str) -> str:
    """The hosted provider at this address. A local port could be any server's."""
    hosted = {p.base_url: name for name, p in PROVIDERS.items() if p.base_url.startswith("https:")}
    return hosted.get(base_url.rstrip("/"), "custom")


def without_presets(parameters: dict[str, Any]) -> dict[str, Any]:
    preset = [entry for provider in PROVIDERS.values() for entry in provider.parameters.items()]
    return dict(entry for entry in parameters.items() if entry not in preset)


def merged(*layers: dict[str, Any]) -> dict[str, Any]:
    """Later parameters win, key by key, so that adding `provider.order` keeps `provider.data_collection`."""
    result: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            nested = isinstance(value, dict) and isinstance(result.get(key), dict)
            result[key] = merged(result[key], value) if nested else value
    return result
