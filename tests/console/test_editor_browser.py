"""The editor in Chromium."""

import json
import re

from playwright.sync_api import expect

from flowkeeper.definitions.catalog import builtin_files, load_catalog
from tests.support.browser import browser_page
from tests.support.signing_in import sign_in_page

FLOWS, ROLES = ".github/flowkeeper/flows", ".github/flowkeeper/agents"
SCRIPT = "</textarea>\"'><img src=x onerror=alert(1)><script>alert(2)</script>"


def stage(page, name):
    return page.locator(f".stage[data-id='{name}']")


def expect_order(page, *ids):
    page.wait_for_selector("#editor:not([aria-busy=true])")
    assert [each.get_attribute("data-id") for each in page.locator(".stage").all()] == list(ids)


def drag(page, source, target, down=0.5):
    box = target.bounding_box()
    source.hover()
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] * down, steps=3)
    page.mouse.up()


def saved(page, repo, path):
    expect(page.get_by_role("link", name="See the pull request")).to_be_focused()
    assert [file.path for file in repo.pull.files] == [path]
    return repo.read(repo.pull.head, path)


def save(page, repo, path):
    page.get_by_role("button", name="Save as a pull request").click()
    page.get_by_role("button", name="Open the pull request").dblclick()
    return saved(page, repo, path)


def test_a_built_in_flow_is_changed_by_mouse_into_a_pull_request(bench, repo, page):
    sign_in_page(bench, page)
    page.goto(f"/flows?repository={repo.full_name}")
    page.get_by_role("link", name="bugfix", exact=True).click()

    drag(page, page.get_by_role("button", name="reviewer"), stage(page, "analyze"), down=0.9)
    expect_order(page, "analyze", "reviewer", "reproduce", "fix", "verify", "ship")
    drag(page, stage(page, "reviewer").locator(".grip"), stage(page, "ship"), down=0.1)
    expect_order(page, "analyze", "reproduce", "fix", "verify", "reviewer", "ship")
    drag(page, stage(page, "reviewer").locator(".handle"), stage(page, "fix"))
    expect(page.get_by_label("On failure, go to")).to_have_value("fix")
    page.get_by_label("Most rounds").select_option("5")
    expect(page.locator(".arrows .failure", has_text="5")).to_be_visible()
    page.get_by_label("Model").select_option("quality")
    page.get_by_label("Effort").select_option("high")
    page.get_by_label("Gate", exact=True).select_option("ai")
    page.get_by_role("button", name="Remove the stage").click()
    expect_order(page, "analyze", "reproduce", "fix", "verify", "ship")
    page.get_by_role("button", name="Undo").click()
    expect_order(page, "analyze", "reproduce", "fix", "verify", "reviewer", "ship")

    path = f"{FLOWS}/bugfix.yml"
    text = save(page, repo, path)
    added = "  - id: reviewer\n    agent: reviewer\n    model: quality\n    effort: high\n    gate: ai\n"
    assert text.replace(f"{added}    onFail: fix\n    maxLoops: 5\n\n", "") == builtin_files()[path].decode()
    assert load_catalog({path: text.encode()}).flow("bugfix").stages[4].max_loops == 5


def test_a_new_flow_is_made_by_keyboard_alone(bench, repo, page):
    def tab_to(selector, key="Tab"):
        page.wait_for_selector("main:not(:has([aria-busy=true]))")
        for _ in range(40):
            page.keyboard.press(key)
            if page.locator(f"{selector}:focus").count():
                return
        raise AssertionError(f"Tab never reaches {selector}")

    def press(*keys, hear):
        for key in keys:
            page.keyboard.press(key)
        expect(page.locator("#said")).to_have_text(hear)

    sign_in_page(bench, page)
    page.goto(f"/flows?repository={repo.full_name}")
    tab_to("summary.primary")
    page.keyboard.press("Enter")
    tab_to("[name=called]")
    page.keyboard.type(" Mine\n")
    page.wait_for_url(re.compile("/new"))
    expect(page.locator("#findings")).to_contain_text("stages is empty")

    tab_to(".chip")
    press("Enter", hear="Added analyst at position 1.")
    tab_to(".chip", "Shift+Tab")
    press(*["ArrowRight"] * 4, "Enter", hear="Added coder at position 2.")
    tab_to(".chip", "Shift+Tab")
    press("ArrowLeft", "Enter", hear="Added auditor at position 3.")
    press("Alt+ArrowUp", "Alt+ArrowUp", hear="Moved auditor to position 1.")
    press("Delete", hear="Removed auditor.")
    press("Control+z", hear="Undone.")
    press("Alt+ArrowDown", "Alt+ArrowDown", hear="Moved auditor to position 3.")
    press("Tab", "Enter", "ArrowUp", "Enter", hear="If auditor fails, the run goes to coder.")
    page.keyboard.press("ArrowUp")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Id", exact=True)).to_be_focused()
    page.keyboard.press("Control+a")
    page.keyboard.type("write")
    page.keyboard.press("Tab")
    page.keyboard.type("Write it")
    page.keyboard.press("Control+s")
    page.keyboard.press("Enter")

    path = f"{FLOWS}/mine.yml"
    stages = load_catalog({path: saved(page, repo, path).encode()}).flow("mine").stages
    assert [(each.id, each.title, each.on_fail) for each in stages] == [
        ("analyst", "", None), ("write", "Write it", None), ("auditor", "", "write"),
    ]  # fmt: skip


def test_script_stays_text_and_a_broken_role_is_mended(bench, new_repo, page):
    flow = {"name": "odd", "title": SCRIPT, "description": SCRIPT}
    flow["stages"] = [{"id": "a", "agent": "thinker", "title": SCRIPT, "prompt": SCRIPT, "model": SCRIPT}]
    role = f"---\ndescription: {json.dumps(SCRIPT)}\nwrites: [\n---\n{SCRIPT}\n"
    repo = new_repo({f"{FLOWS}/odd.json": json.dumps(flow), f"{ROLES}/odd.md": role.replace("\n", "\r\n")})
    sign_in_page(bench, page)
    page.goto(f"/flows?repository={repo.full_name}")
    expect(page.locator(".definitions .title").first).to_have_text(SCRIPT)

    page.get_by_role("link", name="odd").first.click()
    expect(page.get_by_label("Prompt")).to_have_value(SCRIPT)
    page.get_by_label("Id", exact=True).fill(SCRIPT)
    page.get_by_label("Title", exact=True).click()
    expect(page.locator("#refusal")).to_contain_text("An id has up to 64")
    page.get_by_label("The file").fill(json.dumps(flow).replace('"thinker"', json.dumps(SCRIPT)))
    expect(page.locator("#findings")).to_contain_text(f"There is no role {SCRIPT}")
    expect(page.locator(".stage .name")).to_have_text(SCRIPT)
    page.get_by_role("link", name=repo.full_name).click()
    page.get_by_role("link", name="odd").last.click()

    expect(page.locator("#findings")).to_contain_text("Invalid YAML")
    page.get_by_label("The file").fill(role.replace("[", "none"))
    expect(page.get_by_label("Instructions")).to_have_value(SCRIPT)
    page.get_by_label("May change").select_option("tests")
    page.get_by_label("Run commands").uncheck()
    wanted = role.replace("writes: [", "allowed-tools: [read, search, edit]\nwrites: tests")
    assert save(page, repo, f"{ROLES}/odd.md") == wanted.replace("\n", "\r\n")


def test_a_finger_moves_and_joins_stages_on_a_phone_in_arabic(bench, repo):
    phone = {"viewport": {"width": 390, "height": 900}, "has_touch": True, "is_mobile": True, "locale": "ar"}
    with browser_page(base_url=bench.service.url, **phone) as page:
        sign_in_page(bench, page)
        page.goto(f"/flows/{repo.full_name}/edit?file=flows/fast.yml")
        screen, grip = (
            page.context.new_cdp_session(page),
            stage(page, "verify").locator(".grip").bounding_box(),
        )
        for kind, up in (("touchStart", [0]), ("touchMove", [40]), ("touchMove", [110]), ("touchEnd", [])):
            points = [{"x": grip["x"] + 10, "y": grip["y"] + 30 - each} for each in up]
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        expect(page.locator(".stage").first).to_have_attribute("data-id", "verify")

        stage(page, "ship").locator(".handle").tap()
        stage(page, "code").locator(".face").tap()
        expect(page.locator("#text")).to_have_value(re.compile(r"task/ship\n(    .*\n)*    onFail: code\n"))
        assert page.locator(".arrows").bounding_box()["x"] < stage(page, "code").bounding_box()["x"]
        assert (
            page.locator("html").bounding_box()["width"] == page.evaluate("document.body.scrollWidth") == 390
        )

        # A mistake shows where it is made, though the file is far below.
        page.locator("#key-agent").select_option("")
        expect(page.locator("#findings .bad")).to_be_in_viewport(ratio=1)
        expect(page.locator("#text")).not_to_be_in_viewport(ratio=0.5)
