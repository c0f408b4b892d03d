"""The private names of chatlas and shinychat that the project relies on."""

import asyncio
import inspect
from hashlib import sha256
from typing import get_args

import pytest
from chatlas import UserTurn
from shiny import App, reactive, ui
from shiny._connection import MockConnection
from shiny.express._stub_session import ExpressStubSession
from shiny.session import session_context
from shinychat import Chat
from shinychat._history import HistoryController
from shinychat.types import ConversationStore

from benchmarks.users import visiting
from subagents.history import _shinychat
from subagents.history._snapshot import first_record
from subagents.models import _chatlas

from .support.protocols import PROTOCOLS, WITH_AN_SDK


def test_chatlas(client):
    client.set_model_params(temperature=0.5)
    client.on_tool_request(print)
    client.on_tool_result(repr)
    assert _chatlas.model_params(client) == {"temperature": 0.5}
    assert _chatlas.tool_request_callbacks(client) == [print]
    assert _chatlas.tool_result_callbacks(client) == [repr]


@pytest.mark.parametrize("protocol", WITH_AN_SDK)
def test_chatlas_providers(model, protocol):
    provider = model.client(protocol).provider
    base_url, headers = _chatlas.endpoint_of(provider)
    assert (_chatlas.protocol_of(provider), headers) == (protocol, {})
    assert _chatlas.api_key_of(provider) == "test"
    assert base_url.startswith(model.root)
    assert _chatlas.streams_structured_output(provider) == (protocol != "anthropic")
    if protocol != "google":
        changed = _chatlas.with_endpoint(provider, "http://127.0.0.1/v2/", {"a": "b"})
        assert _chatlas.endpoint_of(changed) == ("http://127.0.0.1/v2/", {"a": "b"})


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_chatlas_builds_a_request_that_we_can_send(model, protocol):
    provider = model.client(protocol).provider
    request = {"turns": [UserTurn("Hello")], "tools": {}, "data_model": None, "kwargs": {}}
    assert "Hello" in str(_chatlas.request_arguments(provider, stream=True, **request))
    assert _chatlas.sdk_client(provider)
    assert (_chatlas.api_key_of(provider), _chatlas.has_own_code(provider)) == ("test", False)


def test_chatlas_knows_prices_and_how_long_it_caches(model):
    assert _chatlas.listed_price("OpenAI", "gpt-4.1")["input"] > 0
    for protocol in ("anthropic", "bedrock"):
        assert _chatlas.caches_for_an_hour(model.client(protocol, cache="1h").provider)


def test_shinychats_functions():
    assert isinstance(_shinychat.named_store("memory"), ConversationStore)
    assert _shinychat.first_title([_shinychat.stored_turn(UserTurn("Hello"))]) == "Hello"


def test_shiny_reads_no_source_for_a_second_chat_and_still_names_an_apps_values(monkeypatch):
    def refuse(*_):
        read.append(True)
        raise OSError

    read = []
    _shinychat.spare_shiny_reading_source()
    with session_context(ExpressStubSession()):
        basket = reactive.Value(0)
        Chat("first")
        monkeypatch.setattr(inspect, "stack", refuse)
        monkeypatch.setattr(inspect, "getsourcelines", refuse)
        Chat("second")
    monkeypatch.undo()
    assert (basket._name, read) == ("basket", [])


async def test_shinychats_folders(monkeypatch, tmp_path):
    assert _shinychat.file_store_name("a@b") == f"a_b-{sha256(b'a@b').hexdigest()[:12]}"
    assert await _shinychat.lasting_folder() is None
    monkeypatch.setenv("CONNECT_CONTENT_DATA_DIR", str(tmp_path))
    assert await _shinychat.lasting_folder() == tmp_path / "shinychat-conversations"


async def test_all_that_a_chat_sends_can_be_intercepted():
    kinds = []

    class Listening(_shinychat.InterceptedChat):
        async def _intercept(self, action, dependencies):
            kinds.append(action["type"])
            await self._pass_on(action, dependencies)

    with session_context(ExpressStubSession()):
        chat = Listening("chat")
        await chat.append_message("a")
        async with chat.message_stream_context() as stream:
            await stream.append("b")
    assert kinds == ["message", "chunk_start", "chunk", "chunk_end"]


async def test_shinychats_controller():
    with session_context(ExpressStubSession()):
        chat = Chat("chat")
        assert not _shinychat.has_history(chat)
        controller = chat.history._controller = HistoryController(
            chat=chat,
            adapter=None,
            store=None,
            title_fn=None,
            title_enabled=False,
            client=None,
            save_callbacks=[lambda values: values.update(own=1)],
        )
    ours = _shinychat.Controller(chat)
    assert ours.record is _shinychat.open_record(chat) is None
    record = first_record("c1", UserTurn("Hello"))
    ours.run_save_callbacks(record)
    assert record.values == {"own": 1}
    controller.ui_offset += 3
    ours.count_messages_as_recorded()
    assert controller.ui_offset == 0
    await ours.change_open_id("c2")
    assert await controller.ensure_conversation_id() == "c2"
    for step in get_args(ours.Step):
        assert inspect.iscoroutinefunction(getattr(controller, step))
    assert _shinychat.as_title(" a \n b" + "c" * 500).startswith("a bc")


async def test_a_reactive_source_names_its_session():
    session = App(ui.page_fluid(), None)._create_session(MockConnection())
    with session_context(session):
        sources = [reactive.value(1), reactive.calc(lambda: 1), session.input.unset]
    assert all(callable(getattr(session, name)) for name in _shinychat.SENDING_METHODS)
    assert isinstance(sources[1], _shinychat.Calc)
    assert [_shinychat.session_id_of(source) for source in sources] == [session.id] * 3
    assert _shinychat.session_id_of(reactive.value(1)) is None
    await session.close()


async def test_one_visitors_reply_sends_nothing_to_another(serve):
    app = await asyncio.to_thread(serve, env={"SUBAGENTS_TRUST_PROXY": "true"})
    async with visiting(app, "a") as one, visiting(app, "b") as other:
        for _ in range(5):
            await one.ask("2 + 2", "= 4")
        await other.ask("1 + 1", "= 2")  # So all that it was sent before has arrived.
        assert 0 < other.flushes < one.flushes
