"""Why no reply came, in words. The HTTP library's own message is English, and stays as the raw reply."""

import re

from django.utils import translation
from django.utils.translation import gettext_lazy as _

# The first that matches the library's "Kind: message".
CAUSES = {
    r"ProxyError:": _("The proxy did not let the call through."),
    r"ConnectTimeout:": _("The server did not accept the connection in time."),
    r"ConnectError:.*CERTIFICATE": _("The server’s certificate is not trusted."),
    r"ConnectError:.*SSL": _("No secure connection could be made. Check whether the address is http or https."),
    r"ConnectError:.*(not known|name resolution|No address|getaddrinfo)": _("The host name was not found."),
    r"ConnectError:": _("No connection could be made. Check the address, and that the server is running."),
    r"\w+Error:": _("The connection broke before the whole reply came."),
}


def network_problem(message: str) -> str:
    return next((str(words) for pattern, words in CAUSES.items() if re.match(pattern, message)), message)


def reworded(problem: str, language: str) -> str:
    """A problem that was stored in this language, in the reader's if it is one of `CAUSES`."""
    with translation.override(language):
        stored = {str(words): words for words in CAUSES.values()}
    return str(stored.get(problem, problem))
