import pytest

from flowkeeper.text.embeds import shown_images, shown_links
from flowkeeper.text.rendered import rendered
from flowkeeper.text.visible import visible_text

URL = "https://github.com/user-attachments/assets/3f2a91bc-0000-4000-8000-000000000000"
PASTED = f'<img width="640" height="480" alt="HIDDEN" src="{URL}" />'


def attached(markdown):
    page = list(rendered(visible_text(markdown)))
    return {*shown_images(page), *shown_links(page)}


def test_a_pasted_image_keeps_its_place_and_loses_its_hidden_words():
    assert visible_text(f"**Before:**\n\n{PASTED}\n\nAfter.") == f"**Before:**\n\n![]({URL})\n\nAfter."


def test_a_quoted_image_stays_quoted_and_loses_its_signature():
    signed = f"https://private-user-images.githubusercontent.com/1/2-{URL[-36:]}.png"
    reply = f"> Do **this**.\n> ![Image]({signed}?jwt={'aB3.c-' * 150})\n\nNo."
    assert visible_text(reply) == f"> Do **this**.\n> ![]({signed})\n\nNo."
    assert visible_text(f"> <div>\n>     {PASTED}</div>").endswith(f"\n> ![]({URL})")


@pytest.mark.parametrize(
    "markdown",
    [
        PASTED,
        f"![HIDDEN]({URL})",
        f"![a][b]\n\n[b]: {URL}",
        f"<IMG SRC={URL}>",
        f"<details><summary>More</summary>\n\n{PASTED}\n</details>",
        f"<table>\n    <tr>\n\t<td>{PASTED}</td></tr></table>",
        f"| a |\n|-|\n| {PASTED} |",
        f"<ruby>a<rp>HIDDEN</rp></ruby> {PASTED}",
        f"[the screenshot]({URL})",
        URL,
    ],
)
def test_what_github_shows_is_attached(markdown):
    assert attached(markdown) == {URL} and "HIDDEN" not in visible_text(markdown)


@pytest.mark.parametrize(
    "markdown",
    [
        f"<!-- {PASTED} -->",
        f"<!--\n\n![]({URL})\n\n-->",
        f"`{PASTED}`",
        f"```\n![]({URL})\n```",
        f"    {PASTED}",
        f"[unused]: {URL}",
        f"[^unused]: {PASTED}",
        f"| a |\n|-|\n| b | {PASTED} |",
        f"[]({URL}) [ ]({URL}) [\u200b]({URL})",
        f'<img width="0" src="{URL}">',
        f'<img height=1 src="{URL}">',
        f'<img src="x" src="{URL}">',
        f'<img alt=" src={URL} ">',
        f"<div title='{PASTED}'></div>",
        f"![![]({URL})](x)",
        f'<picture><source srcset="x">{PASTED}</picture>',
        f"<video>{PASTED}</video>",
        f"<video>\n\n![]({URL})\n\n</video>",
        f'a <picture><source srcset="x">![]({URL})</picture>',
        f"<ruby><rp>![]({URL})</rp></ruby>",
    ],
)
def test_what_github_hides_is_not(markdown):
    assert URL not in attached(markdown)
