"""A result in a notebook: the article of the program's HTML page, in styles that suit a guest."""

from __future__ import annotations

import json
import re
import subprocess

from ._installation import PROGRAM, explain
from ._report import logger

MOST_CHARACTERS = 10_000

# Every rule is under .spanlink-result. Text takes the notebook's colour and fills are translucent,
# so any theme will do. Notebooks drop scripts, so a rule for each cluster lights it up.
_STYLE = """
& article { display: flex; flex-wrap: wrap; align-items: start; gap: .5em 2em; }
& article p { flex: 1 1 24em; margin: 0; line-height: 2.2; text-align: start;
  white-space: pre-wrap; overflow-wrap: anywhere; }
& article ul { flex: 0 1 15em; max-height: 30em; overflow: auto; margin: 0; padding: .3em;
  list-style: none; }
& mark, & button { color: inherit; background: hsl(var(--h) 85% 55% / .18);
  border: 1px solid hsl(var(--h) 60% 52% / .8); border-radius: .3em; }
& mark { padding: .05em .2em; }
& mark:has(mark) { padding: .22em .25em; }
& mark:has(mark mark) { padding: .39em .25em; }
& mark::after, & button::before { content: attr(data-n); font-size: .7em; font-weight: bold; }
& mark::after { margin-left: .25em; vertical-align: -.2em; line-height: 0; }
& button { display: flex; gap: .6em; align-items: baseline; width: 100%; margin-bottom: .4em;
  padding: .3em .6em; font: inherit; text-align: start; }
& bdi { flex: 1; overflow-wrap: anywhere; }
"""
_LIT = "{ background: hsl(var(--h) 90% 55% / .4); box-shadow: 0 0 0 2px hsl(var(--h) 70% 52%); }"


def draw(text: str, char_spans: list[list[tuple[int, int]]]) -> str | None:
    """None, after a warning, makes the notebook show the repr."""
    shown = text
    if len(text) > MOST_CHARACTERS:
        shown = text[: max(text.rfind(" ", 0, MOST_CHARACTERS), MOST_CHARACTERS - 100)]
    kept = ([span for span in cluster if span[1] <= len(shown)] for cluster in char_spans)
    clusters = [cluster for cluster in kept if cluster]
    article = _article(shown, clusters)
    if article is None:
        return None
    style = _STYLE
    if clusters:
        members = (f'[data-c="{number}"]' for number in range(len(clusters)))
        style += ",\n".join(f"&:has({each}:is(:hover, :focus)) {each}" for each in members) + _LIT
    if len(shown) < len(text):
        article += f"<p><i>The first {len(shown):,} of {len(text):,} characters.</i></p>"
    # The other classes keep MathJax from typesetting what lies between two dollar signs.
    return (
        '<div class="spanlink-result tex2jax_ignore mathjax_ignore">'
        f"<style>{style.replace('&', '.spanlink-result')}</style>{article}</div>"
    )


def _article(text: str, clusters: list[list[tuple[int, int]]]) -> str | None:
    """The program draws it from the values, so a result need not keep the library's document."""
    try:
        done = subprocess.run(
            [PROGRAM, "convert", "-", "--from=characters", "--format=html"],
            input=json.dumps({"text": text, "clusters": clusters}).encode(),
            capture_output=True,
        )
    except OSError as error:
        logger.warning("cannot draw the result: %s", explain(PROGRAM, error.strerror))
        return None
    found = re.search(r"<article>.*?</h2>(.*</article>)", done.stdout.decode(), re.DOTALL)
    if not found:
        logger.warning("cannot draw the result: %s", done.stderr.decode(errors="replace").strip())
        return None
    return f"<article>{found[1]}"
