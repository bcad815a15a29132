"""The child process of `cmark`: a line of JSON comes in for each text, and one goes out with its HTML."""

import json
import sys

from cmarkgfm import Options, github_flavored_markdown_to_html

if __name__ == "__main__":
    for markdown, hard_breaks in map(json.loads, sys.stdin):
        options = Options.CMARK_OPT_UNSAFE | Options.CMARK_OPT_FOOTNOTES
        if hard_breaks:
            options |= Options.CMARK_OPT_HARDBREAKS
        try:
            page = github_flavored_markdown_to_html(markdown, options)
        except UnicodeDecodeError as error:
            # Where it shortens a broken footnote, it can cut a character in half.
            page = error.object.decode(errors="replace")
        print(json.dumps(page), flush=True)
