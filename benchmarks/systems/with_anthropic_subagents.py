"""This library, on Anthropic's API."""

from chatlas import ChatAnthropic

from . import LEAD_PROMPT
from .with_subagents import asking


def make(url):
    options = {"base_url": url.removesuffix("/v1")}
    return asking(
        ChatAnthropic(api_key="none", model="benchmark", system_prompt=LEAD_PROMPT, kwargs=options)
    )
