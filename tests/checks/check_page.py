"""The HTML page of a whole novel, in Chromium.

Usage: check_page.py SHARED_FOLDER
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

PROGRAM = Path(__file__).resolve().parents[2] / "build" / "spanlink"
PLACES = {"Highbury", "Hartfield", "Randalls", "London"}


def spanlink(*arguments, stdin=None):
    done = subprocess.run([PROGRAM, *arguments], input=stdin, capture_output=True, check=True)
    return done.stdout


def labelled(book):
    """The page needs no model: each capitalised word is an entity here, and "she" is Emma."""
    record = json.loads(spanlink("convert", book, "--keep-text"))
    words = [word for sentence in record["sentences"] for word in sentence]
    clusters = {}
    for at, word in enumerate(words):
        if re.fullmatch(r"[A-Z][a-z]{3,}|she|her", word):
            name = {"she": "Emma", "her": "Emma", "Woodhouse": "Emma"}.get(word, word)
            clusters.setdefault(name, []).append([at, at])
    record["clusters"] = list(clusters.values())
    record["mention_attributes"] = [
        {"span": spans[0], "type": "place" if name in PLACES else "person"}
        for name, spans in clusters.items()
    ]
    return record, {name: len(spans) for name, spans in clusters.items()}


def check_list(page, counts):
    shown = page.locator("aside > ul > li:not([hidden]) bdi")
    expect(shown.first).to_have_text("Emma")
    expect(page.locator(".aliases").first).to_have_text("Woodhouse")
    once = sum(count == 1 for count in counts.values())
    expect(page.locator("summary")).to_have_text(f"{once} mentioned once")
    expect(page.locator("details li").first).to_be_hidden()
    expect(page.locator("mark.faint")).to_have_count(once)
    page.select_option("select", "place")
    assert set(shown.all_text_contents()) == PLACES
    page.select_option("select", "")
    page.locator("h2").click()
    page.keyboard.press("/")
    page.keyboard.type("woodhouse")
    expect(shown).to_have_text(["Emma", "Woodhouses"])


def check_steps(page, count):
    page.fill("input", "Churchill")
    for key, number in (("Enter", 1), ("ArrowRight", 2), ("p", 1), ("ArrowLeft", count)):
        page.keyboard.press(key)
        expect(page.locator("output")).to_contain_text(f"Churchill: {number} of {count}.")
        expect(page.locator("mark:focus")).to_be_in_viewport()
    expect(page.locator("mark.lit")).to_have_count(count)
    strip = page.locator("li:not([hidden]) .places").first
    strip.click(position={"x": strip.bounding_box()["width"] / 2, "y": 3})
    assert 0.45 < page.evaluate("scrollY / document.body.scrollHeight") < 0.6
    page.keyboard.press("Escape")
    expect(page.locator("[aria-pressed=true]")).to_have_count(0)


def main():
    record, counts = labelled(Path(sys.argv[1]) / "data/books/158_emma.txt")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        path = Path(folder) / "emma.html"
        path.write_bytes(
            spanlink("convert", "-", "--format=html", stdin=json.dumps(record).encode())
        )
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(60_000)
        expect.set_options(timeout=60_000)
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(path.as_uri())
        check_list(page, counts)
        check_steps(page, counts["Churchill"])
    assert not errors, errors
    print(f"a page of {len(counts)} entities and {sum(counts.values())} mentions")


if __name__ == "__main__":
    main()
