"""An agent's question to the user. It waits where an approval would."""

from chatlas import ContentToolRequest

from .._errors import Refusal
from ..tools import OwnTool, text_parameter
from ._approvals import ASK_USER, PendingCall
from ._clearance import decision_of
from ._job import Job, current_call

MAX_QUESTION_CHARS = 4_000


def check_question(question: object) -> None:
    if not isinstance(question, str) or not 0 < len(question.strip()) <= MAX_QUESTION_CHARS:
        raise Refusal(f"The question must be text of 1 to {MAX_QUESTION_CHARS:,} characters.")


async def answer_to(job: Job, call: ContentToolRequest) -> str:
    """Raises `Refusal` if none comes."""
    approval, answer = await decision_of(job, PendingCall(ask_user, call, job.name, job.id))
    if approval.status != "rejected":
        return str(answer)
    job.tree.refusals.add(call)
    why = approval.reason or "The user chose not to answer."
    raise Refusal(f"There is no answer. {why} Go on without one, and say what you assumed.")


async def _ask_user(question: str) -> str:
    check_question(question)
    job, call = current_call.get()
    if job.tree.refusals.covers(call):
        raise Refusal("That went unanswered before, so nobody was asked. Go on without an answer.")
    return await answer_to(job, call)


ask_user = OwnTool(
    _ask_user,
    ASK_USER,
    "Ask the user one question, and wait for the answer. Use it only for what you cannot find out "
    "or fairly assume.",
    {"question": text_parameter("Understandable to someone who has not seen your work.")},
)
