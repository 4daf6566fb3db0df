import socket
import time
from contextlib import suppress

import pytest

from tests.model.server import HELLO, model_at, says, serving
from vibebot.model import connection
from vibebot.model.client import Message, Model, ModelError
from vibebot.model.code import code_blocks, with_fences
from vibebot.model.settings import Endpoint, ModelSettings


def ask(url, name="small", messages=HELLO, **settings):
    with model_at(Endpoint(url, name, **settings)) as model:
        return model.chat(messages, purpose="test", max_tokens=50)


def fault(*args, **settings):
    with pytest.raises(ModelError) as raised:
        ask(*args, **settings)
    assert "\n" not in str(raised.value)
    return raised.value


def drip(handler):
    handler.send_response(200)
    handler.end_headers()
    with suppress(OSError):
        while handler.wfile.write(b" "):
            time.sleep(0.02)


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(connection, "_BUSY_PAUSES", (0, 0))


FAULTS = {
    "busy": ((503, {"error": "server busy"}), "busy"),
    "rate limit": ((429, {"error": {"message": "slow down"}}), "busy"),
    "model gone": ((404, {"error": "model 'small' not found"}), "missing"),
    "wrong path": ((404, b"404 page not found"), "bad-reply"),
    "redirect": ((307, b""), "bad-reply"),
    "crash": ((500, {"error": "runner\nterminated"}), "bad-reply"),
    "error with status 200": ((200, {"error": "out of memory"}), "bad-reply"),
    "web page": ((200, b"<html>\xff"), "bad-reply"),
    "wrong types": ((200, {"message": {"content": 5}}), "bad-reply"),
    "deep JSON": ((200, b"[" * 100_000), "bad-reply"),
    "endless body": ((200, b" " * 9_000_000), "bad-reply"),
    "aborted repetition": (says("a a a", done_reason=""), "cut-off"),
    "dropped connection": (lambda handler: None, "down"),
}


@pytest.mark.parametrize(("answer", "expected"), FAULTS.values(), ids=FAULTS)
def test_faults(answer, expected):
    with serving(answer) as server:
        assert fault(server.url).fault == expected


def test_answer_that_never_ends_times_out():
    with serving(drip) as server:
        assert fault(server.url, timeout=1).fault == "timeout"


def test_busy_server_is_asked_again():
    with serving((503, {}), says("hi")) as server:
        assert ask(server.url) == "hi"


def test_server_that_is_down_says_how_to_turn_it_on():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        error = fault(f"http://me:hunter2@127.0.0.1:{closed.getsockname()[1]}")
    assert "ollama serve" in str(error)
    assert "hunter2" not in str(error)


def test_bad_ollama_host_is_a_model_error(monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", "127.0.0.1:port")
    with pytest.raises(ModelError, match="OLLAMA_HOST"):
        Model(ModelSettings()).describe()


def test_fatal_fault_ends_the_calls():
    with serving((500, {})) as server, model_at(Endpoint(server.url, "small")) as model:
        for _ in range(2):
            with pytest.raises(ModelError):
                model.chat(HELLO, purpose="test", max_tokens=5)
    assert len(server.chats()) == model.calls == 1


def test_prompt_that_cannot_fit_is_not_sent():
    with serving(says("hi")) as server:
        error = fault(server.url, messages=[Message("user", "word " * 400)], context=512)
    assert (error.fault, server.chats()) == ("overflow", [])


@pytest.mark.parametrize(
    ("installed", "picked"),
    [
        (["other", "llama3.1:8b", "qwen2.5-coder:7b"], "qwen2.5-coder:7b"),
        (["other", "llama3.1:8b"], "llama3.1:8b"),
        (["other", "granite3.3:8b"], "granite3.3:8b"),
        (["other:latest", "llama3.1:latest"], "llama3.1:latest"),
    ],
)
def test_default_model(installed, picked):
    with serving(says("hi"), tags=(200, {"models": [{"name": n} for n in installed]})) as server:
        ask(server.url, None)
    assert server.chats()[0]["model"] == picked


def test_openai_server_with_several_models_needs_a_name():
    with serving(models=(200, {"data": [{"id": "a"}, {"id": "b"}]})) as server:
        assert "--model" in str(fault(f"{server.url}/v1", None))


@pytest.mark.parametrize(
    ("path", "name", "shown"),
    [
        ("", "glm:cloud", {}),
        ("", "gpt-oss:120b-cloud", {}),
        ("/v1", "gpt-oss:120b-cloud", {}),
        ("", "alias", {"remote_host": "https://remote.example"}),
    ],
)
def test_forwarded_model_gets_no_code(path, name, shown):
    with serving(says("hi"), show=(200, shown)) as server:
        assert fault(server.url + path, name).fault == "refused"
        assert not server.chats()
        assert ask(server.url, name, allow_cloud=True) == "hi"


def test_proxy_variables_are_ignored(monkeypatch):
    with serving(says("proxy")) as proxy, serving(says("hi")) as server:
        for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, proxy.url)
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        assert ask(server.url) == "hi"
    assert not proxy.requests


def test_extra_body_adds_options_but_cannot_allow_truncation():
    extra = {"keep_alive": "1h", "options": {"num_thread": 1}, "truncate": True}
    with serving(says("hi")) as server:
        ask(server.url, extra_body=extra, context=4096)
    (body,) = server.chats()
    assert (body["keep_alive"], body["truncate"], body["shift"]) == ("1h", False, False)
    assert body["options"] == {
        "num_ctx": 4096,
        "num_predict": 50,
        "temperature": 0,
        "num_thread": 1,
    }


def test_key_is_sent_and_never_quoted(monkeypatch):
    with serving((401, {"error": "bad key open-sesame"})) as server:
        assert "$TEAM holds no API key" in str(fault(server.url, api_key_env="TEAM"))
        monkeypatch.setenv("TEAM", "open-sesame")
        assert "sesame" not in str(fault(server.url, api_key_env="TEAM"))
    assert server.requests[0].headers["Authorization"] == "Bearer open-sesame"


def completion(content, finish="stop", **message):
    return 200, {"choices": [{"message": {"content": content, **message}, "finish_reason": finish}]}


def test_thinking_is_turned_off_with_the_fields_that_the_server_takes():
    refused = (400, {"error": "unknown field"})
    with serving(refused, refused, completion("hi")) as server:
        assert ask(f"{server.url}/v1") == "hi"
    fields = [{"chat_template_kwargs", "reasoning_effort"} & set(body) for body in server.chats()]
    assert list(map(len, fields)) == [2, 1, 0]
    assert server.chats()[0]["chat_template_kwargs"] == {"enable_thinking": False}


def test_a_model_that_thinks_anyway_is_named_as_the_cause():
    with serving(completion("", "length", reasoning_content="Let me see")) as server:
        assert "thinking" in str(fault(f"{server.url}/v1"))


def test_an_error_with_status_200_is_no_model():
    with serving(says("hi"), show=(200, {"error": "Unexpected endpoint"})) as server:
        assert "/v1" in str(fault(server.url))


def test_check_tells_a_name_that_the_server_does_not_list():
    with serving(models=(200, {"data": [{"id": "a"}]})) as server:
        with model_at(Endpoint(f"{server.url}/v1", "a")) as model:
            assert model.check().startswith("a at ")
        with model_at(Endpoint(f"{server.url}/v1", "b")) as model, pytest.raises(ModelError):
            model.check()


@pytest.mark.parametrize(
    "reply",
    [
        "def f(): ...\n",
        "def f(): ...\n```",
        "```python\ndef f(): ...\n",
        "So:\n```\ndef f(): ...\n```",
    ],
    ids=["continued", "continued and closed", "opening repeated", "opening ignored"],
)
def test_code_is_found_whatever_the_server_makes_of_the_opening(reply):
    assert code_blocks(with_fences(reply)) == ["def f(): ...\n"]


def test_the_no_model_setting_sends_nothing():
    with serving(says("hi")) as server:
        model = Model(ModelSettings(model="small", model_url=server.url, no_model=True))
        with pytest.raises(ModelError, match="turned off"):
            model.chat(HELLO, purpose="test", max_tokens=5)
    assert not server.requests
