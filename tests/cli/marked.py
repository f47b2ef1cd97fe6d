"""Documents whose clusters are written into their text."""

import json
import re

from support import ProgramTest


def marked(text):
    """A record from text such as "{1 The owl} woke. {1 It} left."."""
    plain, opened, clusters = "", [], {}
    for part in re.split(r"(\{\d |\})", text):
        if part.startswith("{"):
            opened.append((part[1], len(plain)))
        elif part == "}":
            cluster, start = opened.pop()
            clusters.setdefault(cluster, []).append([start, len(plain)])
        else:
            plain += part
    return {"doc_key": "a", "text": plain, "clusters": [clusters[key] for key in sorted(clusters)]}


def tagged(text):
    """From words such as "{1 A tall owl*animal } woke", where a star marks a mention's head. After
    the star come any of its type, form, number and confidence, parted by slashes."""
    words, opened, clusters, attributes = [], [], {}, []
    for item in text.split():
        if item.startswith("{"):
            opened.append({"cluster": item[1:], "start": len(words)})
        elif item == "}":
            own = opened.pop()
            span = [own.pop("start"), len(words) - 1]
            clusters.setdefault(own.pop("cluster"), []).append((span, own.pop("confidence", 1)))
            attributes += [
                {"span": span, "form": "description", "number": "singular"} | own
            ] * bool(own)
        else:
            word, star, tags = item.partition("*")
            if star:
                opened[-1] |= {"head": len(words)} | dict(
                    map(meaning, filter(None, tags.split("/")))
                )
            words.append(word)
    found = [sorted(clusters[key]) for key in sorted(clusters)]
    return {
        "doc_key": "a",
        "sentences": sentences(words),
        "clusters": [[span for span, _ in own] for own in found],
        "confidences": [[confidence for _, confidence in own] for own in found],
        "mention_attributes": attributes,
    }


def meaning(tag):
    if tag[0].isdigit():
        return "confidence", float(tag)
    forms = ("name", "pronoun", "possessive", "quantified")
    return "form" if tag in forms else "number" if tag == "plural" else "type", tag


def sentences(words):
    return [part.split() for part in re.split(r"(?<= \.) ", " ".join(words))]


class MarkedTest(ProgramTest):
    def write(self, form, *records, flags=(), **options):
        lines = "".join(json.dumps(record) + "\n" for record in records)
        return self.spanlink("convert", "-", "--format", form, *flags, stdin=lines, **options)
