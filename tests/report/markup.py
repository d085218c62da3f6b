"""Reading rendered views the way that their readers get them."""

from html.parser import HTMLParser

import cmarkgfm
from cmarkgfm.cmark import Options

_VOID = {"br", "hr", "img", "input", "meta"}


class Page(HTMLParser):
    """The tags of some HTML, its table rows, and each text with the tags that it is inside."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.unclosed, self.texts, self.rows = [], [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        if tag not in _VOID:
            self.unclosed.append(tag)
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")

    def handle_endtag(self, tag):
        if tag not in _VOID:
            assert self.unclosed.pop() == tag

    def handle_comment(self, text):
        self.tags.append("comment")

    def handle_data(self, text):
        if {"td", "th"} & set(self.unclosed):
            self.rows[-1][-1] += text
        if text.strip():
            self.texts.append((text.strip(), tuple(self.unclosed)))


def parse_gfm(markdown):
    """Render with GitHub's own parser, letting raw HTML through as GitHub does."""
    options = Options.CMARK_OPT_UNSAFE | Options.CMARK_OPT_FOOTNOTES
    return Page(cmarkgfm.github_flavored_markdown_to_html(markdown, options=options))
