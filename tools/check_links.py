"""Check that every internal link, anchor and image of the rendered site leads somewhere.

python tools/check_links.py _docs
"""

import sys
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit


class Page(HTMLParser):
    """The anchors that one page offers, and the addresses that it uses."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.anchors: set[str | None] = set()
        self.links: set[str] = set()
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.anchors.add(dict(attrs).get("id"))
        self.links.update(value for name, value in attrs if name in ("href", "src") and value)


def broken_links(site: Path) -> list[str]:
    pages = {path.resolve(): Page(path) for path in site.rglob("*.html")}
    broken = [] if pages else [f"{site} holds no page"]
    for path, page in sorted(pages.items()):
        for link in sorted(page.links):
            address = urlsplit(link)
            if address.scheme or address.netloc:
                continue
            start = site if address.path.startswith("/") else path.parent
            target = (start / unquote(address.path).lstrip("/")).resolve() if address.path else path
            has_anchor = target not in pages or unquote(address.fragment) in {
                "",
                *pages[target].anchors,
            }
            if not (target.exists() and target.is_relative_to(site.resolve()) and has_anchor):
                broken.append(f"{path.relative_to(site.resolve())}: {link}")
    return broken


if __name__ == "__main__":
    sys.exit("\n".join(broken_links(Path(sys.argv[1]))) or 0)
