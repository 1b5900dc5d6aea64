"""The official Python client plays the example session, on both transports and in both eras."""

import asyncio
import base64
import json
import os
import struct
import subprocess
from pathlib import Path

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult

ROOT = Path(__file__).parent.parent
BINARY = os.environ.get("HYDRA_DECK_BINARY") or str(
    ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release" / "hydra-deck"
)
SESSION = json.loads((ROOT / "tests/support/example-session.json").read_text())

# "auto" asks for the newest revision, which is stateless; "legacy" shakes hands.
eras = pytest.mark.parametrize(
    ("mode", "revision"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")]
)


@pytest.fixture
def env(tmp_path):
    env = {name: value for name, value in os.environ.items() if not name.startswith("HYDRA_")}
    env |= {"HYDRA_DECK_HOME": str(tmp_path / "home"), "HYDRA_DECK_PORT": "0"}
    yield env
    subprocess.run([BINARY, "stop"], env=env, check=True)


async def call(client, tool, arguments):
    result = await client.call_tool(tool, arguments)
    answer = json.loads(result.content[0].text)
    assert result.is_error == (not answer["ok"])
    return answer, [base64.b64decode(image.data) for image in result.content[1:]]


async def play(client, revision):
    async with client:
        assert client.protocol_version == revision
        assert "hydra_block" in client.instructions
        listed = {tool.name for tool in (await client.list_tools()).tools}
        for tool, arguments in SESSION:
            assert tool in listed
            answer, pictures = await call(client, tool, arguments)
            assert answer["ok"], answer
            if tool == "hydra_look":
                assert struct.unpack(">4sII", pictures[0][12:24]) == (b"IHDR", 640, 360)
                assert not answer["black"]

        refusal, _ = await call(client, "hydra_block", {"name": "base", "code": "oscc().out()"})
        assert refusal["errors"][0]["nearest"] == "osc"
        document, _ = await call(client, "hydra_document", {})
        blocks = {block["name"]: block["code"] for block in document["blocks"]}
        assert blocks.keys() == {"base", "show", "texture", "mix"}
        assert blocks["base"].startswith("voronoi")


@eras
def test_stdio_from_no_running_deck(env, mode, revision):
    server = StdioServerParameters(command=BINARY, args=["mcp"], env=env)
    asyncio.run(play(Client(server, mode=mode), revision))
    status = subprocess.run([BINARY, "status"], env=env, capture_output=True, text=True)
    assert "texture by agent" in status.stdout, "the deck outlives the client"


@eras
def test_http(env, mode, revision):
    subprocess.run([BINARY, "serve", "--detach"], env=env, check=True)
    printed = subprocess.check_output([BINARY, "connect", "http"], env=env)
    entry = json.loads(printed)["mcpServers"]["hydra-deck"]

    async def session():
        async with httpx2.AsyncClient(
            headers=entry["headers"], timeout=60, trust_env=False
        ) as http:
            transport = streamable_http_client(entry["url"], http_client=http)
            await play(Client(transport, mode=mode), revision)

    asyncio.run(session())


@eras
def test_the_operator_ends_a_show_by_answering_a_form(env, mode, revision):
    subprocess.run([BINARY, "show", "start"], env=env, check=True)
    replies = [False, True]

    async def operator(_context, form):
        assert "end the show" in form.message
        return ElicitResult(action="accept", content={"agree": replies.pop(0)})

    async def session():
        server = StdioServerParameters(command=BINARY, args=["mcp"], env=env)
        async with Client(server, mode=mode, elicitation_callback=operator) as client:
            assert client.protocol_version == revision
            assert (await call(client, "show_end", {}))[0]["error"] == "show_locked"
            assert (await call(client, "show_end", {}))[0]["on"] is False

    asyncio.run(session())
