"""Everyday requests to the shipped app, with a real model. `scripts/real-model` runs it.

Each line of a set has a request, the specialists that it is for, and a pattern for a right answer.
"""

import json
import os
import re
import tempfile
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path
from statistics import median
from time import perf_counter
from zoneinfo import ZoneInfo

from subagents.storage import write_sign_in
from subagents.storage._open import open_database
from tests.support.apps import BIN, App, records_in
from tests.support.gmail import message
from tests.support.services import Services

from . import users
from .method import heading, judge, show

SETS = Path(__file__).with_name("everyday")


def requests_in(name):
    for line in (SETS / f"{name}.txt").read_text("utf-8").splitlines():
        request, agents, pattern = (part.strip() for part in line.split("|", 2))
        yield request, set(agents.split()), pattern


def is_right(answer, pattern, seconds):
    def any_time_during_the_reply(zone):
        now = datetime.now(ZoneInfo(zone[1]))
        times = [now - timedelta(minutes=n) for n in range(int(seconds / 60) + 2)]
        hours = (f"({time.hour}|{time.hour % 12 or 12}):{time:%M}" for time in times)
        return rf"\b0?({'|'.join(hours)})"

    pattern = re.sub(r"\{time:(.*?)\}", any_time_during_the_reply, pattern)
    return bool(re.search(pattern, answer, re.IGNORECASE | re.DOTALL))


async def outcome_of(app, request):
    """The specialists that the lead chose, what the chat then said, and the seconds taken."""
    async with users.visiting(app, "a") as user:
        start = perf_counter()
        await user.ask(request, expected="")
        seconds = perf_counter() - start
    conversation = app.conversations()[-1]
    chosen = {record.agent for record in records_in(conversation) if record.parent_id is None}
    said = (turn for turn in conversation.path_turns() if turn["role"] == "assistant")
    answer = " ".join(content.get("text", "") for turn in said for content in turn["contents"])
    return chosen, answer, seconds


async def try_set(app, name):
    heading(f"The {name.replace('_', '-')} requests")
    routed, right, times = [], [], []
    for request, agents, pattern in requests_in(name):
        chosen, answer, seconds = await outcome_of(app, request)
        routed.append(chosen == agents)
        right.append(is_right(answer, pattern, seconds))
        times.append(seconds)
        if not (routed[-1] and right[-1]):
            print(f"    {request!r} went to {sorted(chosen)}: {answer[:200]!r}", flush=True)
    figure = f"{sum(routed)} of {len(routed)} (target: at least 90%)"
    judge(f"Sent to the right specialists, {name}", figure, sum(routed) >= 0.9 * len(routed))
    show("Answered rightly", f"{sum(right)} of {len(right)}")
    show("Seconds for a reply", f"{median(times):.0f}, and {max(times):.0f} at most")


async def run():
    users.PATIENCE = 900
    key, name = os.environ.get("REAL_MODEL_KEY", "none"), os.environ.get("REAL_MODEL_NAME", "local")
    model = {
        "CHATLAS_CHAT_PROVIDER_MODEL": f"openai-completions/{name}",
        "CHATLAS_CHAT_ARGS": json.dumps({"base_url": os.environ["REAL_MODEL_URL"], "api_key": key}),
    }
    with Services() as services, tempfile.TemporaryDirectory() as folder:
        settings = {"SUBAGENTS_TRUST_PROXY": "1", "SUBAGENTS_WEB_RESULTS": "false"}
        app = App(Path(folder), env=services.env() | model | settings, command=BIN / "subagents")
        app.start()
        try:
            with closing(open_database(app.env["SUBAGENTS_STORE"])) as database:
                account = services.google.account(message(1, "Your order", unread=True))
                write_sign_in(database, "user:a", "gmail", account)
            for each in os.environ.get("SETS", "tuning held_out").split():
                await try_set(app, each)
        finally:
            app.stop()
