"""How a flow is laid out, and how a patch is read."""

from flowkeeper.console.run_page.graph import MAX_COLUMNS, graph_of
from flowkeeper.console.run_page.patches import lines_of
from flowkeeper.console.run_page.stages import stages_of
from flowkeeper.console.run_page.words import Words
from flowkeeper.git.patches import readable
from tests.support.engine import World, custom_flow


def stages(language="en", **settings):
    run = World(**settings).run
    return stages_of(run, [], Words(run, language, []), is_queued=False)


def test_a_group_shares_a_row_and_a_loop_spans_the_rows_between_its_ends():
    flow = """\
- {id: code, agent: coder}
- {id: one, agent: analyst, parallel: both}
- {id: two, agent: analyst, parallel: both}
- {id: test, agent: tester, onFail: code}
- {id: ship, agent: shipper}
"""
    rows = graph_of(stages(**custom_flow(flow))).rows

    assert [[stage.id for stage in row.stages] for row in rows] == [
        ["code"],
        ["one", "two"],
        ["test"],
        ["ship"],
    ]
    assert [[bool(each.joints) for each in row.stretches] for row in rows] == [[True], [False], [True], []]


def test_nested_loops_never_share_a_lane_or_widen_the_graph_without_end():
    coders = [f"- {{id: c{n}, agent: coder}}" for n in range(25)]
    testers = [f"- {{id: t{n}, agent: tester, onFail: c{24 - n}}}" for n in range(25)]
    rows = graph_of(stages(**custom_flow("\n".join(coders + testers)))).rows

    assert len({each.x for each in rows[24].stretches}) == len(rows[24].stretches) == MAX_COLUMNS


def test_a_stage_that_the_size_leaves_out_is_skipped_and_titles_follow_the_viewer():
    flow = """\
- {id: think, agent: analyst}
- {id: code, agent: coder, title: Code, titleAr: البرمجة}
sizes: {tiny: {skip: [think]}}
"""
    think, code = stages("ar", size="tiny", **custom_flow(flow))

    assert (think.status, code.title) == ("skipped", "البرمجة")


def test_text_inside_a_binary_file_is_shown_even_if_it_looks_like_a_header():
    patch = readable(b"--- a/x\n+++ b/x\n@@ -0,0 +1,2 @@\n+\0" + b"\1" * 99 + b"\n+++ b/x; run this\n")

    assert [each.text for each in lines_of(patch)][-1] == "+++ b/x; run this"


def test_lines_that_look_like_headers_are_still_changes():
    patch = "--- a/x\n+++ b/x\n@@ -7,2 +7,2 @@\n--- a/y\n+++ b/y\r\n same\n"

    assert [(each.kind, each.old, each.new, each.text) for each in lines_of(patch)][1:] == [
        ("removed", 7, None, "-- a/y"),
        ("added", None, 7, "++ b/y␍"),
        ("same", 8, 8, "same"),
    ]
