"""Usage: stays_text.py TEXT STEM. Reads STEM.text, .json, .csv and .html with Python's parsers."""
import csv
import html.parser
import io
import json
import os
import re
import sys

STEERING = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
TAGS = set("html head meta link title style body header h1 h2 span dl dt dd div article p section "
           "table thead tbody tr th td footer script".split())


class Page(html.parser.HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.scripts, self.cells = 0, []
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        assert tag in TAGS, tag
        assert not any(name.startswith("on") or name == "src" for name, _ in attributes), attributes
        self.scripts += tag == "script"

    def handle_data(self, data):
        if self.lasttag == "td":
            self.cells.append(data)


def read(suffix):
    with open(f"{sys.argv[2]}.{suffix}", encoding="utf-8", newline="") as file:
        content = file.read()
    assert not STEERING.search(content.replace("\n", "").replace("\t", "" if suffix == "html" else "\t")), suffix
    return content


def strings(value):
    if isinstance(value, dict):
        value = list(value.values())
    return [text for item in value for text in strings(item)] if isinstance(value, list) else [str(value)]


def main():
    valid = os.fsencode(sys.argv[1]).decode(errors="backslashreplace")
    shown = STEERING.sub(lambda match: "".join(f"\\x{byte:02x}" for byte in match[0].encode()), valid)

    assert shown in read("text"), f"text lacks {shown}"
    assert any(valid in text for text in strings(json.loads(read("json")))), f"JSON lacks {valid!r}"

    rows = list(csv.reader(io.StringIO(read("csv"), newline=""), strict=True))
    assert all(len(row) == len(rows[0]) for row in rows), "ragged CSV"
    assert any(shown in cell for row in rows for cell in row), f"CSV lacks {shown}"
    formulas = [cell for row in rows for cell in row if re.match(r" *[=+@-](?![0-9.]+$)", cell)]
    assert not formulas, formulas

    page = Page(read("html"))
    assert page.scripts == 1
    assert any(shown in cell for cell in page.cells), f"HTML lacks {shown}"


if __name__ == "__main__":
    main()
