import base64
import json
import struct
from pathlib import Path
from types import SimpleNamespace

import pytest

from flowkeeper.engine.protocol import AgentConfig, AttachedFile, McpServer, Route
from flowkeeper.executors.builtin.shown_images import MAX_ATTACHED_IMAGES, MAX_IMAGES
from flowkeeper.executors.conversation import from_checkpoint
from flowkeeper.executors.gateway.addresses import through
from flowkeeper.executors.gateway.app import gateway_app
from flowkeeper.executors.gateway.endpoints import ENDPOINTS
from flowkeeper.executors.gateway.meter import Meter
from flowkeeper.executors.images import IMAGE_TOKENS, MAX_IMAGE_BYTES, as_image
from flowkeeper.executors.run import run_agent
from flowkeeper.playground.model import Failure, Reply, call, in_turn
from flowkeeper.playground.model.server import VARIABLES
from flowkeeper.playground.server import serve_in_thread
from tests.executors.conftest import SPEC
from tests.support.images import png

SHOT, DRAWN = png(shade=1), png(shade=2)
ENCODED = base64.b64encode(SHOT).decode()
DATA_URL = f"data:image/png;base64,{ENCODED}"
# From each provider's API reference.
BLOCKS = {
    "anthropic": {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": ENCODED}},
    "chat": {"type": "image_url", "image_url": {"url": DATA_URL}},
    "responses": {"type": "input_image", "image_url": DATA_URL},
    "gemini": {"inlineData": {"data": base64.urlsafe_b64encode(SHOT).decode()}},
}


def attached(*contents, trusted=True):
    return [
        AttachedFile(name=f"shot-{number}.png", content=each, trusted=trusted)
        for number, each in enumerate(contents)
    ]


def holds(node, wanted):
    if not isinstance(wanted, dict):
        return node == wanted
    if isinstance(node, dict) and all(key in node and holds(node[key], each) for key, each in wanted.items()):
        return True
    inner = node.values() if isinstance(node, dict) else node if isinstance(node, list) else []
    return any(holds(each, wanted) for each in inner)


def route_of(bench):
    path = VARIABLES[bench.settings.model.partition(":")[0]][2]
    return Route(model=bench.settings.model, key=bench.model.key, url=bench.url + path)


@pytest.mark.parametrize("by_gateway", [False, True])
def test_an_attached_image_and_a_read_one_are_in_the_providers_format(bench, each_provider, by_gateway):
    if each_provider == "ollama":
        bench.use("ollama", "qwen3-vl:8b")
    bench.put("out/drawn.txt", DRAWN)
    route = route_of(bench)
    grant = SimpleNamespace(route=route, web_search=False, job="job", refusal=str, record=lambda _: None)

    with serve_in_thread(gateway_app({"token": grant}.get)) as url:
        routes = [through(route, url, "token") if by_gateway else route]
        result = bench.play(
            Reply(
                calls=[call("read", path="out/drawn.txt"), call("run", command="ls .workbench/attachments")]
            ),
            "Seen.",
            attachments=attached(SHOT, trusted=False),
            extras={"routes": routes},
        )

    first, second = bench.model.requests
    assert (result.problem, result.refused_images) == (None, {})
    assert holds(first.body, BLOCKS[first.protocol])
    assert (first.images, second.images) == ([SHOT], [SHOT, DRAWN])
    assert "without write access" in first.messages[0]
    assert "40 by 30" in str(second.results[0].text) and "shot-0.png" in second.results[1].text
    assert ENCODED[:40] not in result.transcript


@pytest.mark.parametrize(
    "refusal",
    [
        Failure(400, "this model does not support image input"),
        Failure(404, "No endpoints found that support image input"),
        Failure(500, "image input is not supported - hint: you may need to provide the mmproj"),
        Failure(400, "messages[1].content must be a string"),
    ],
)
def test_a_model_that_takes_no_images_is_told_so_and_goes_on(bench, refusal):
    bench.put("drawn.png", DRAWN)
    script = in_turn(call("read", path="drawn.png"), "Blind.")

    result = bench.run(lambda asked: refusal if asked.images else script(asked), attachments=attached(SHOT))

    assert (result.artifact, result.refused_images) == ("Blind.", {"shot-0.png": bench.settings.model})
    assert [len(each.images) for each in bench.model.requests] == [1, 0, 0]
    last = bench.model.requests[-1]
    assert "can't see this image" in last.messages[0] and "can't see this image" in last.results[0].text


def test_another_fault_is_not_blamed_on_the_images(bench):
    result = bench.play(Failure(400, "Tools are off."), attachments=attached(SHOT))

    assert "Tools are off." in result.problem.message and result.refused_images == {}


def test_an_mcp_result_carries_images(bench, each_protocol):
    bench.put("server.py", Path(__file__).with_name("mcp_server.py").read_text())
    servers = {"mcp": {"sample": McpServer(command="python3 server.py")}}

    result = bench.tool(call("mcp__sample__picture", data=ENCODED, times=9), extras=servers)

    assert bench.model.requests[-1].images == [SHOT] * 8
    assert "40 by 30" in str(result.text) and "at most 8" in str(result.text)


@pytest.mark.parametrize("content", [png(padding=MAX_IMAGE_BYTES), png(8001, 1)], ids=["bytes", "pixels"])
def test_read_refuses_an_image_that_a_provider_would(bench, content):
    bench.put("huge.png", content)
    result = bench.tool(call("read", path="huge.png"))
    assert result.failed and "smaller copy" in result.text and not bench.model.requests[-1].images


@pytest.mark.parametrize(
    "content",
    [
        SHOT,
        b"GIF89a\1\0\1\0" + bytes(30) + b";",
        b"\xff\xd8\xff\xe1\0\4\xff\xd9\xff\xc0\0\x11\x08\0\1\0\1" + bytes(30) + b"\xff\xd9",
        b"RIFF\x2a\0\0\0WEBPVP8X" + bytes(34),
    ],
    ids=["png", "gif", "jpeg", "webp"],
)
def test_an_image_that_is_cut_short_is_not_shown(content):
    assert [as_image("any", each).flaw for each in (content, content[:-12])] == ["", "its file is cut short"]


def test_a_conversation_that_is_full_of_images_starts_afresh_with_its_attachments(bench):
    shots = [png(shade=shade) for shade in range(MAX_ATTACHED_IMAGES + 1)]
    bench.put("drawn.png", DRAWN)
    reads = Reply(calls=[call("read", path="drawn.png")] * MAX_IMAGES)

    bench.run(lambda _: "Done." if bench.model.requests[1:] else reads, attachments=attached(*shots))

    first, full, fresh = bench.model.requests
    assert first.images == fresh.images == shots[:-1] and "one too many" in first.messages[-1]
    assert len(full.images) == MAX_IMAGES and "full of them" in full.results[-1].text


def test_a_checkpoint_holds_no_image_and_a_resumed_agent_sees_its_attachments(bench):
    large = png(padding=1_000_000)
    bench.put("drawn.png", DRAWN)
    bench.model.script = in_turn(call("read", path="drawn.png"), "Done.")
    config, files = AgentConfig(routes=[route_of(bench)]), SimpleNamespace(changes=bytes)
    spec = SPEC.model_copy(update={"agent_config": config, "attachments": attached(large)})
    run_agent(spec, bench.shell, bench.heartbeat, files)
    saved = next(each.checkpoint for each in bench.progress if each.checkpoint)

    run_agent(spec.model_copy(update={"checkpoint": saved}), bench.shell, bench.heartbeat, files)

    assert len(saved.conversation) < 10_000
    assert "40 by 30" in from_checkpoint(saved.conversation)[-1].text
    resumed = bench.model.requests[-1]
    assert resumed.images == [large] and "lost in an interruption" in resumed.results[0].text


def test_a_command_gets_the_files_and_a_link_in_their_way_is_not_followed(bench):
    bench.put("src/kept.py", "")
    (bench.folder / ".workbench").mkdir()
    (bench.folder / ".workbench/attachments").symlink_to("../src")

    result = bench.command("wc -c .workbench/attachments/*; ls src", attachments=attached(SHOT))

    assert result.artifact.split() == [str(len(SHOT)), ".workbench/attachments/shot-0.png", "kept.py"]


def test_an_unreported_call_counts_an_image_as_an_image(bench):
    large = png(padding=1_000_000)
    script = in_turn(Reply("Half an answer.", breaks_off=True))
    result = bench.run(
        lambda asked: "Done." if bench.model.requests[1:] else script(asked), attachments=attached(large)
    )
    assert result.usage.calls == 2 and IMAGE_TOKENS < result.usage.input_tokens < 3 * IMAGE_TOKENS

    chat = next(each for each in ENDPOINTS if each.flavor == "chat")
    meter = Meter(chat, route_of(bench), json.dumps(bench.model.requests[0].body).encode())
    assert IMAGE_TOKENS < meter.usage(whole=False).input_tokens < 2 * IMAGE_TOKENS


@pytest.mark.parametrize(
    ("content", "found"),
    [
        (png(300, 200), "png"),
        (b"GIF89a" + struct.pack("<HH", 300, 200) + bytes(9), "gif"),
        (b"\xff\xd8\xff\xe0\0\4ab\xff\xff\xc2\0\x11\x08" + struct.pack(">HH", 200, 300), "jpeg"),
        (b"RIFF....WEBPVP8 ....\0\0\0\x9d\x01\x2a" + struct.pack("<HH", 300, 200), "webp"),
        (b"RIFF....WEBPVP8L..../" + struct.pack("<I", 299 | 199 << 14), "webp"),
        (b"RIFF....WEBPVP8X........\x2b\1\0\xc7\0\0", "webp"),
        (png()[:18], None),
        (png(0, 0), None),
        (b"\xff\xd8\xff\xe0\0\0" + bytes(99), None),
        (b"GIF89a is a format.", None),
    ],
)
def test_an_image_is_known_by_its_content(content, found):
    image = as_image("any", content)
    assert (image and (image.format, image.width, image.height)) == (found and (found, 300, 200))
