"""`vibebot serve`, as a process of its own, through the official client."""

import os
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import openai
import pytest

from tests.assistant.project import ORDERS
from tests.model.server import says, serving
from vibebot.assistant.chat.server import MAX_BODY

TYPO = ORDERS.replace("return total - total", "return totl - total")


@contextmanager
def served(repo, *args, key=""):
    command = [sys.executable, "-P", "-m", "vibebot", "serve", "--port=0", *args]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    env = os.environ | {"VIBEBOT_SERVE_KEY": key}
    with subprocess.Popen(command, cwd=repo.path, env=env, **pipes) as process:
        try:
            url, _, shown = (process.stdout.readline().split()[-1] for _ in range(3))
            assert url.startswith("http://127.0.0.1:") and shown != key
            with openai.OpenAI(base_url=url, api_key=key or shown, max_retries=0) as client:
                yield client
        finally:
            process.send_signal(signal.SIGTERM)
        assert process.communicate(timeout=60)[1] == ""


def create(client, *texts, **options):
    roles = ("user", "assistant") * len(texts)
    messages = [{"role": role, "content": text} for role, text in zip(roles, texts, strict=False)]
    system = {"role": "system", "content": "You are in an editor."}
    return client.chat.completions.create(model="vibebot", messages=[system, *messages], **options)


def ask(client, *texts):
    return create(client, *texts).choices[0].message.content


def test_tasks_are_answered_in_markdown_and_change_no_file(shop):
    shop.commit({"src/orders.py": TYPO})
    with served(shop, "--no-model") as client:
        assert [model.id for model in client.models.list()] == ["vibebot"]
        tasks = ("review src/orders.py", "who calls calc?", "/apply")
        with ThreadPoolExecutor() as pool:
            review, callers, refusal = pool.map(lambda task: ask(client, task), tasks)
        assert "**Error 1** `src/orders.py:15`" in review
        assert "\nsrc/orders.py:9:     return calc(" in callers
        assert refusal.startswith("vibebot: cannot tell")
        for task in ("open a pull request", "merge pull request 12"):
            assert "give it to `vibebot do`" in ask(client, task)

        attached = "```python src/util.py (1-2)\n" + "x = 1\n" * 999 + "```"
        image = {"type": "image_url", "image_url": {"url": "data:,"}}
        parts = [image, *({"type": "text", "text": text} for text in (attached, "review this"))]
        assert ask(client, parts).startswith("Taken as: `review src/util.py`")

        chunks = [c.choices[0] for c in create(client, tasks[0], review, "fix it", stream=True)]
        assert (chunks[0].delta.role, chunks[-1].finish_reason) == ("assistant", "stop")
        fix = "".join(chunk.delta.content or "" for chunk in chunks)
        assert "```diff" in fix and "+    return total - total" in fix
        assert "calls `apply_discount`" in ask(client, "fix it", fix, "who calls it?")
    assert shop.git("status", "--porcelain") == ""
    shop.run("apply")
    assert shop.read("src/orders.py") == ORDERS


def test_a_stream_stays_alive_and_a_task_whose_client_left_is_called_off(shop):
    released = threading.Event()

    def slow(handler):
        released.wait(60)
        handler.send_response(200)
        handler.end_headers()
        handler.wfile.write(b'{"message": {"content": "It is `z`."}, "done_reason": "stop"}')

    with (
        serving(slow, says("The sum.")) as model,
        served(shop, "--model=m", f"--model-url={model.url}") as client,
    ):
        with create(client, "what does calc return?", stream=True) as stream:
            assert [next(stream).choices[0].delta.content for _ in range(3)] == [""] * 3
        assert client.models.list().data
        released.set()
        assert "The sum." in ask(client, "We count in pence.", "Well.", "explain subtotal")
        given_up = ask(client, "make subtotal round up")
        assert given_up.startswith("Not done: "), "nothing was scanned, so no verdict is shown"
    prompts = [chat["messages"][0]["content"] for chat in model.chats()]
    assert prompts[1] != prompts[0], "the misquote would have earned the first task a second call"
    assert "User: We count in pence." in prompts[1]


def test_refusals(shop):
    with served(shop, "--no-model", key="sesame") as client:
        with pytest.raises(openai.AuthenticationError):
            ask(client.with_options(api_key="sesam"), "who calls calc?")
        url, port = f"{client.base_url}chat/completions", client.base_url.port

        def status(body=b'{"messages": [{"role": "user", "content": ""}]}', **headers):
            headers = {"Authorization": "Bearer sesame", **headers}
            return httpx.post(url, content=body, headers=headers, trust_env=False).status_code

        assert status(Host=f"localhost:{port}", Origin=f"http://localhost:{port}") == 200
        assert status(Authorization="") == status(Authorization=b"Bearer \xff") == 401
        for foreign in ("localhost.example.invalid", "null", ""):
            assert status(Host=foreign) == status(Origin=foreign) == 403
        for body in (b"", b"\xff", b"[]", b'{"messages": [1]}', b"[" * 100_000):
            assert status(body) == 400
        assert httpx.post(f"{url}/", trust_env=False).status_code == 404
        assert status(iter([b" " * MAX_BODY, b"{}"])) == 413
        with socket.create_connection(("127.0.0.1", port)) as early:
            head = "POST /v1/chat/completions HTTP/1.1\r\nHost: localhost\r\nAuthorization: "
            early.sendall(f"{head}Bearer sesame\r\nContent-Length: {10**10}\r\n\r\n".encode())
            assert early.recv(12) == b"HTTP/1.1 413"
        assert "another --port" in shop.run("serve", f"--port={port}").stderr


def test_without_the_extra_it_says_how_to_get_it(tmp_path):
    hide = "import sys; sys.modules['uvicorn'] = None; from vibebot.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", hide, "serve"], capture_output=True, text=True)
    assert done.returncode == 2 and "pipx install --force '.[serve]'" in done.stderr
