import io
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest

from flowkeeper.export import converting, formats
from flowkeeper.export.converting import Busy, NotInstalled, TooBig
from flowkeeper.export.source import Source
from tests.support.exports import SUFFIXES, exported, text_of
from tests.support.loopback import recording_server

TOKEN = "ghp_" + "aB3dE6gH9" * 4
OWN_SECRET = "our-webhook-phrase"
# Every row is filled out to the longest, which takes seconds and 400 MB.
RAGGED = "<table><tr>" + "<td></td>" * 1500 + "</tr>" + "<tr><td></td></tr>" * 1500


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_document_fetches_reads_runs_and_leaks_nothing(suffix, tmp_path):
    canary = tmp_path / "canary.txt"
    canary.write_text("the canary sang")
    with recording_server() as server:
        url = f"http://127.0.0.1:{server.server_port}"
        markdown = f"""# Start {TOKEN}

![a]({url}/a.png) ![b]({canary}) ![c](file://{canary}) [d](file://{canary}) [e](javascript:alert(1))

<img src="{url}/b.png"><link rel="attachment" href="file://{canary}"><object data="{url}/c"></object>
<style>@import "{url}/d.css";</style><script>alert(1)</script><svg><image href="{url}/e"/></svg>

#read("{canary}") #include "{canary}" #panic("evaluated") $x^2$ ]] </w:t> &amp;

Bell\x07 nul\x00 \x1b[31mred\x1b[0m &#1;&#xFFFF; {OWN_SECRET} [link]({url}/?key={TOKEN})

```typ
#read("{canary}")
```

The end
"""
        content = exported(markdown, suffix, [OWN_SECRET])
        assert server.requests == []

    text = text_of(content, suffix)
    assert "The end" in text and "Bell nul red" in text and "#panic(" in text and "[redacted]" in text
    inside = content
    if suffix in ("docx", "xlsx"):
        package = zipfile.ZipFile(io.BytesIO(content))
        inside = b"".join(map(package.read, package.namelist()))
    for hidden in ("the canary sang", TOKEN, OWN_SECRET):
        assert hidden not in text and hidden.encode() not in inside
    if suffix in ("pdf", "docx", "xlsx", "html"):
        for active in (b"<script", b"<img", b"<object", b"javascript:", b'="file:', b"(file:"):
            assert active not in inside


def test_a_secret_that_only_rendering_reveals_is_hidden_too():
    assert exported(TOKEN.replace("_", "\\_"), "txt") == b"[redacted]\n"


def test_a_files_name_is_plain():
    pdf = formats.format_named("pdf")

    assert Source(f'../../"a"\r\nb; {TOKEN}', []).file_name(pdf, []) == "a-b-redacted.pdf"
    assert Source("خطة 1.2", []).file_name(pdf, []) == "خطة-1.2.pdf"
    assert Source("..", []).file_name(pdf, []) == "export.pdf"


def test_too_much_text_is_refused_before_any_work():
    with pytest.raises(TooBig, match="at most 5 MB"):
        exported("é" * 2_500_001, "pdf")


@pytest.mark.parametrize(
    ("limit", "most", "markdown"),
    [("WALL_SECONDS", 0.01, "Text"), ("READING_SECONDS", 1, RAGGED), ("MEMORY_BYTES", 10**8, RAGGED)],
    ids=["clock", "processor", "memory"],
)
def test_a_converter_is_ended_at_each_limit(monkeypatch, limit, most, markdown):
    monkeypatch.setattr(converting, limit, most)

    with pytest.raises(TooBig, match="too long or too intricate"):
        exported(markdown, "html")


def test_markdown_is_exported_without_being_rendered(monkeypatch):
    monkeypatch.setattr(converting, "MEMORY_BYTES", 10**8)

    assert exported(RAGGED, "md").decode() == RAGGED


def test_a_crowd_of_exports_holds_few_threads(monkeypatch):
    go_on, run_converter, waiting = threading.Event(), converting._run_converter, []

    def held(order):
        waiting.append(order)
        go_on.wait()
        return run_converter(order)

    monkeypatch.setattr(converting, "_run_converter", held)
    with ThreadPoolExecutor(9) as pool:
        attempts = [pool.submit(exported, "Text", "md") for _ in range(9)]
        turned_away, running = next(as_completed(attempts)), len(waiting)
        go_on.set()

    assert isinstance(turned_away.exception(), Busy) and running <= 2
    assert [each.result() for each in attempts if each is not turned_away] == [b"Text"] * 8


def test_without_the_extra_the_error_names_the_command(monkeypatch):
    monkeypatch.setattr(formats, "find_spec", lambda _: None)

    with pytest.raises(NotInstalled, match=r"Word needs .* pip install 'flowkeeper\[export\]'"):
        exported("Text", "docx")
    assert exported("Text", "txt") == b"Text\n"
