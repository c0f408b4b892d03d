"""Builds a transcript from the chunks that an agent streams."""

from collections.abc import Iterable, Sequence

from chatlas import ContentToolRequest, ContentToolResult
from chatlas.types import Content, ContentImage, ContentText, ContentThinkingDelta

from ..files import upload_in
from ..models import Chunk
from ..records import (
    Approval,
    Entry,
    File,
    Message,
    Reference,
    Thinking,
    ToolCall,
    cut,
    well_formed,
)
from ..tools import as_file, card_of, files_in, json_text, made_files, text_of
from ._marks import delegation_id_of
from ._replay import calls_in, is_unfinished
from ._saved_turns import as_saved

# Each delegation repeats its prompt, and must not crowd the work out of the size cap.
MAX_PROMPT_CHARS = 4_000


class Transcript:
    def __init__(self, task: str, attachments: Sequence[Content]) -> None:
        self._entries: list[Entry] = []
        self._open: list[str] = []  # the text being written, joined when it ends
        self._thinking = False
        self._calls: dict[int, int] = {}  # by id(request), since providers repeat call ids
        self.add_message(task, attachments)

    def start_from(self, entries: Sequence[Entry]) -> None:
        self._entries = list(entries)

    def reopen(self, call: ContentToolRequest, place: int) -> None:
        """`call` stands for the entry at that place, which has no result yet."""
        self._calls[id(call)] = place

    def number_of(self, call: ContentToolRequest) -> int:
        """Among its calls. Unlike its place, that holds when a policy takes other entries out."""
        return len(calls_in(self._entries[: self._calls[id(call)]]))

    def add_message(self, text: str, attachments: Sequence[Content]) -> None:
        texts = [a for a in attachments if isinstance(a, ContentText) and not upload_in(a)]
        files = (upload_in(a) or as_file(a) for a in attachments if a not in texts)
        self.append(Message(role="user", text=text, files=tuple(map(_named_only, files))))
        for attached in texts:
            self.append(Message(role="user", text=well_formed(attached.text)))

    def add(self, chunk: Chunk) -> None:
        if isinstance(chunk, ContentThinkingDelta):
            self._write(well_formed(chunk.thinking), thinking=True)
        elif isinstance(chunk, ContentToolRequest):
            self.close()
            self.append(
                ToolCall(
                    name=well_formed(chunk.name),
                    arguments=json_text(chunk.arguments),
                    delegation_id=delegation_id_of(chunk),
                    # A turn's calls are all added before any ends.
                    parallel=is_unfinished(self._entries[-1]) or None,
                )
            )
            self._calls[id(chunk)] = len(self._entries) - 1
        elif isinstance(chunk, ContentImage):
            self.append(Message(role="assistant", text="", files=(as_file(chunk),)))
        elif isinstance(chunk, str):
            self._write(chunk, thinking=False)
        else:  # A search or a citation by the provider itself.
            self._write(f"\n\n{well_formed(str(chunk))}\n\n", thinking=False)

    def was_reasoning(self, text: str) -> None:
        self._open = ["".join(self._open).removesuffix(text)]
        self._write(text, thinking=True)

    def equip(self, prompt: str | None, tools: Iterable[str]) -> None:
        kept = prompt and cut(well_formed(prompt), MAX_PROMPT_CHARS)
        self._entries[0] = self.task.model_copy(update={"prompt": kept, "tools": tuple(tools)})

    def decide(self, call: ContentToolRequest, decision: Approval) -> None:
        index = self._calls[id(call)]
        self._entries[index] = self._entries[index].model_copy(update={"approval": decision})

    def finished_call(self, result: ContentToolResult, reference: Reference | None) -> Entry:
        """A call's entry, filled in from its `plain` result."""
        index = self._calls[id(result.request)]
        parts = result.value if isinstance(result.value, list) else []
        failed = result.error is not None
        return self._entries[index].model_copy(
            update={
                "result": None if failed else text_of(as_saved(result)),
                "error": str(result.error) if failed else None,
                "files": (*map(as_file, files_in(parts)), *map(_named_only, made_files(result))),
                "card": card_of(result),
                "reference": reference,
            }
        )

    def making(self, call: ContentToolRequest, file: File) -> tuple[Entry, ...]:
        """The entries so far, with `file` on that call's."""
        entries, index = list(self._entries), self._calls[id(call)]
        entries[index] = entries[index].model_copy(update={"files": (file,)})
        return tuple(entries)

    def finish_call(self, result: ContentToolResult, reference: Reference | None) -> None:
        entry = self.finished_call(result, reference)
        self._entries[self._calls.pop(id(result.request))] = entry

    @property
    def task(self) -> Entry:
        return self._entries[0]

    def entries(self, *, running: bool = False) -> tuple[Entry, ...]:
        text = "".join(self._open)
        if running:
            # Half a secret cannot be recognised, so a word shows only once it is whole.
            text = text[: max(text.rfind(" "), text.rfind("\n"), 0)]
        if not text.strip():
            return tuple(self._entries)
        last = Thinking(text=text) if self._thinking else Message(role="assistant", text=text)
        return (*self._entries, last)

    def written(self) -> str:
        """All that the agent has said."""
        said = (e.text for e in self.entries() if isinstance(e, Message) and e.role == "assistant")
        return "\n\n".join(said)

    def replace_answer(self, answer: str, preview: str) -> None:
        if "".join(self._open).endswith(answer):
            self._open = ["".join(self._open).removesuffix(answer), preview]

    def _write(self, text: str, *, thinking: bool) -> None:
        if thinking != self._thinking:
            self.close()
            self._thinking = thinking
        self._open.append(text)

    def append(self, entry: Entry) -> None:
        self.close()
        self._entries.append(entry)

    def close(self) -> None:
        if self._open:
            self._entries, self._open = list(self.entries()), []


def _named_only(file: File) -> File:
    """One that has a hash is kept elsewhere."""
    return file.model_copy(update={"data": None}) if file.sha256 else file
