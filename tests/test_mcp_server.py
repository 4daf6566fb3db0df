import asyncio
import json
import os
import signal
import subprocess
import sys

from mcp import Client, StdioServerParameters

from tests.helpers import ORDERS, SHOP, TYPO


def server_for(repo, tmp_path):
    return StdioServerParameters(
        command=sys.executable,
        args=["-P", "-m", "vibebot", "mcp", str(repo.path)],
        env=os.environ | {"TMPDIR": str(tmp_path)},
        cwd=tmp_path,
    )


def test_a_real_client_reviews_maps_and_applies(repo, tmp_path):
    repo.commit(SHOP).write({"shop/orders.py": TYPO})

    async def session():
        async with Client(server_for(repo, tmp_path)) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                return result.is_error, result.content[0].text

            tools = await client.list_tools()
            assert [tool.name for tool in tools.tools] == ["review", "map", "apply"]

            failed, text = await call("review", diff="no-such-branch")
            assert failed
            assert "'no-such-branch' is not a commit" in text

            report = json.loads((await call("review"))[1])
            assert [(f["rule"], f["line"]) for f in report["findings"]] == [("undefined-name", 3)]
            assert report["suggestions"][0]["proof"]["level"] == "fail-to-pass"
            assert repo.read("shop/orders.py") == TYPO

            assert "def total(prices, rate)" in (await call("map", scope=["shop"]))[1]
            assert (await call("apply"))[1].startswith("Applied ")

    asyncio.run(session())
    assert repo.read("shop/orders.py") == ORDERS


def test_a_cancelled_review_stops_and_lets_the_next_call_through(repo, tmp_path):
    endless = "import pathlib, time\n\npathlib.Path('started').touch()\ntime.sleep(3600)\n"
    repo.commit(SHOP | {"pyproject.toml": "[tool.vibebot.tests]\ntimeout = 3600\n"})
    repo.write({"shop/orders.py": endless + ORDERS})

    async def session():
        async with Client(server_for(repo, tmp_path)) as client, asyncio.timeout(300):
            review = asyncio.create_task(client.call_tool("review", {}))
            while not any("started" in names for _, _, names in os.walk(tmp_path)):
                assert not review.done()
                await asyncio.sleep(0.1)
            review.cancel()
            assert not (await client.call_tool("map", {})).is_error
            assert list(tmp_path.glob("vibebot-run-*")) == []

    asyncio.run(session())


def test_the_server_ends_on_sigterm_while_its_input_is_open(repo):
    command = [sys.executable, "-P", "-m", "vibebot", "mcp"]
    with subprocess.Popen(command, cwd=repo.path, stdin=-1, stdout=-1, text=True) as server:
        print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"}), file=server.stdin)
        server.stdin.flush()
        assert json.loads(server.stdout.readline())["id"] == 1
        server.terminate()
        assert server.wait(60) == 128 + signal.SIGTERM
