"""A question to the user that an agent's code asks."""

from chatlas import ContentToolResult

from .._errors import Refusal
from ..runtime import ASK_USER, Delegation, Job, answer_to, check_question
from ..tools import failure, plain
from ._local import tool_request


async def ask_from_code(job: Job, question: str) -> str | None:
    """A delegation's record shows it as a call of its own. The lead has no record."""
    check_question(question)
    if job.ended:
        return None
    call, answer = tool_request(ASK_USER, {"question": question}), None
    has_record = isinstance(job, Delegation)
    if has_record:
        job.emit(call)
    try:
        answer = await answer_to(job, call)
        result = plain(ContentToolResult(value=answer, request=call))
    except Refusal as refusal:
        result = failure(call, refusal)
    if has_record:
        await job.after_tool(result)
    return answer
