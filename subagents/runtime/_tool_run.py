"""Runs one call of a tool with the conversation's files at hand, and keeps those that it makes."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from chatlas import ContentToolRequest, ContentToolResult, Tool

from .._errors import Refusal
from .._threads import in_thread
from ..files import Artifact, Described, Returned
from ..records import File, clip, own_secrets
from ..tools import FILES, FILES_NOTE, OwnTool, call_tool, open_workspace
from ._job import Job
from ._workspace import MAX_NEW_FILES, not_kept

MAX_NAMED = 30
MAX_CAPTION_CHARS = 200
MAX_DESCRIPTION_CHARS = 4_000


async def run_tool(
    job: Job, tool: Tool, request: ContentToolRequest, arguments: object, *, for_code: bool = False
) -> ContentToolResult:
    """`for_code` is for a result that is an answer, from which no row of a frame may be missing."""
    if isinstance(tool, OwnTool):
        return await call_tool(tool, request, arguments)
    own_secrets.set(job.tree.secrets)  # For the rest of this task, which takes in the result.
    files, workspace = job.tree.files, job.workspace
    await files.restore()
    was_opened = False

    def opened() -> Path:
        nonlocal was_opened
        was_opened = True
        workspace.users.add(id(request))
        return workspace.open()

    with ExitStack() as stack:
        returned = Returned(files.local, stack, keeps_frames_whole=for_code)
        stack.callback(open_workspace.reset, open_workspace.set(opened))
        try:
            with job.tree.around_tool():
                result = await call_tool(tool, request, arguments, returned.take_files)
        finally:
            workspace.users.discard(id(request))
        # While another call writes there, a file may be half done. The last one collects them.
        is_last = was_opened and not workspace.users
        written, problems = await in_thread(workspace.collect) if is_last else ([], [])
        if was_opened and workspace.missing:
            problems.append(f"These are not available: {', '.join(workspace.missing[:MAX_NAMED])}.")
        made = [] if job.ended else await _kept(job, request, written, returned.artifacts, problems)
    if not (made or problems):
        return result
    # The model has all of a small frame, and what it gets of that stays plain JSON.
    is_news = written or returned.has_replaced
    note = " ".join([*([files_note(made)] if made and is_news else []), *problems[:MAX_NAMED]])
    extra = result.extra if isinstance(result.extra, dict) else {}
    dumped = [file.model_dump(exclude_none=True) for file in made]
    return result.model_copy(update={"extra": extra | {FILES: dumped, FILES_NOTE: note}})


def files_note(files: Sequence[File]) -> str:
    return f"Saved for the user: {names_of(files)}. Tools open files by name."


def names_of(files: Sequence[File], *, described: bool = False) -> str:
    def name_of(file: File) -> str:
        caption = described and (file.description or "").partition("\n")[0]
        return f"{file.name} ({clip(caption, MAX_CAPTION_CHARS)})" if caption else file.name

    more = len(files) - MAX_NAMED
    return ", ".join(map(name_of, files[:MAX_NAMED])) + f" and {more} more" * (more > 0)


async def _kept(
    job: Job,
    call: ContentToolRequest,
    written: list[File],
    artifacts: list[Artifact],
    problems: list[str],
) -> list[File]:
    made = {file.name: file for file in written}
    if len(artifacts) > MAX_NEW_FILES:
        problems.append(f"Only {MAX_NEW_FILES} new files are kept from one call.")
    for artifact in artifacts[:MAX_NEW_FILES]:
        try:
            file = await _added(job, artifact)
            made[file.name] = file
        except (Refusal, OSError) as fault:
            problems.append(not_kept(artifact.name, fault))
    for name, file in made.items():
        try:
            made[name] = await job.tree.files.keep(file, job.maker(call, file))
        except Refusal as refusal:
            problems.append(f"{refusal} It will be gone when the conversation is reopened.")
    job.add_files(made.values())
    return list(made.values())


async def _added(job: Job, artifact: Artifact) -> File:
    files, path = job.tree.files, artifact.data
    if isinstance(path, Path) and await in_thread(partial(job.workspace.holds_a_way_out, path)):
        raise Refusal("Its path leads out of the workspace.")
    file = await files.add(artifact)
    if not isinstance(artifact, Described):
        return file
    description = clip(artifact.description, MAX_DESCRIPTION_CHARS)
    return file.model_copy(update={"name": files.free_name(file.name), "description": description})
