"""The data that scripts/rebuild-models makes, and the measures of scripts/measure-model."""

import gzip
import json
import random
import re
import sys
from dataclasses import replace

from models import CASE, CPU, sets
from support import ROOT, ProgramTest, of_a_script

sys.path.append(str(ROOT / "scripts"))
from rebuilding import (
    attributes,
    augment,
    documents,
    gap,
    occupations,
    people,
    recipes,
    unlabelled,
    winobias,
)
from rebuilding.documents import Attributes, Document, Word

NAME = Attributes(type="person", form="name")


def marked(text, *, partly=False):
    """Ada:0 Quill:0 is one mention of cluster 0, and | ends a sentence. Names get attributes."""
    words, clusters, sentence, before = [], {}, 0, ""
    for token in text.split():
        if token == "|":
            sentence, before = sentence + 1, ""
            continue
        word, _, cluster = token.partition(":")
        if cluster:
            spans = clusters.setdefault(cluster, [])
            spans.append((spans.pop()[0] if cluster == before else len(words), len(words)))
        words.append(Word(word, sentence))
        before = cluster
    spans = [span for cluster in clusters.values() for span in cluster]
    names = {s: NAME for s in spans if words[s[1]].text.lower() not in (*people.PRONOUNS, "i")}
    return Document("d", words, list(clusters.values()), {} if partly else names, partly)


def text_of(document):
    return " ".join(word.text for word in document.words)


def mentions_of(document):
    return [[" ".join(document.texts(span)) for span in own] for own in document.clusters]


@of_a_script
class Augmentation(ProgramTest):
    def setUp(self):
        super().setUp()
        self.names = people.Names(
            [
                marked("Ines:0 Vale:0 lost her:0 hat"),
                marked("Ada:0 Reed:0 lost her:0 hat"),
                marked("Tomas:0 Hale:0 lost his:0 hat"),
            ]
        )

    def test_a_swap_of_genders_takes_names_pronouns_and_nouns_along(self):
        story = marked("Ada:0 Quill:0 told her:0 father to call her:0 . | Ada:0 left")
        other = people.with_other_names(story, self.names, random.Random(1), other_genders=True)
        pattern = r"Tomas (Vale|Reed|Hale) told his mother to call him \. Tomas left"
        self.assertRegex(text_of(other), pattern)
        self.assertEqual(other.clusters, story.clusters)

    def test_a_clashing_gender_parts_the_pronoun_from_its_antecedent(self):
        passage = marked("Ada:0 met Ines:1 before she:0 left", partly=True)
        other = people.with_clashing_gender(passage, self.names, random.Random(1))
        self.assertEqual(mentions_of(other), [["Tomas"], ["she"]])

    def test_people_become_occupations_in_the_sentences_that_choose_between_them(self):
        story = marked(
            "Bo:1 sat . | Ada:0 Quill:0 met Bo:1 's:1 aunt . | She:0 left . | Bo:1 ran ."
        )
        story.attributes.update(
            {span: replace(NAME, number="singular") for span in story.attributes}
        )
        story.attributes[10, 10] = Attributes(type="person", number="singular", form="pronoun")
        found = list(occupations.excerpts([story] * 20, 1, random.Random(1)))
        self.assertEqual(len(found), 20)
        for own in found:
            words = re.fullmatch(
                r"(The \w+) met (the \w+ 's) aunt \. (S?[Hh]e) left \.",
                text_of(own).replace("uncle", "aunt"),
            )
            self.assertEqual(mentions_of(own), [[words[2]], [words[1], words[3]]])
            self.assertTrue(own.partly_labelled)
            gender = people.PRONOUNS[words[3].lower()]
            self.assertIn(
                words[1].split()[1], occupations.OCCUPATIONS[people.OPPOSITE[gender]].split()
            )
            self.assertIn(words[2].split()[1], occupations.OCCUPATIONS[gender].split())
        self.assertEqual({own.words[-3].text for own in found}, {"He", "She"})
        alone = marked("Ada:0 lost her:0 hat .", partly=True)
        self.assertEqual(list(occupations.excerpts([alone], 1, random.Random(1))), [])

    def test_speakers_lines_join_their_speakers_clusters(self):
        talk = marked("I:0 won . | I:1 lost . | I:0 know .")
        speakers = ["AdaQuill", "Bo", "AdaQuill"]
        talk = replace(talk, words=[replace(w, speaker=speakers[w.sentence]) for w in talk.words])
        lines = augment.with_speaker_lines(talk)
        self.assertEqual(text_of(lines), "Ada Quill : I won . Bo : I lost . Ada Quill : I know .")
        self.assertEqual(mentions_of(lines), [["Ada Quill", "I"] * 2, ["Bo", "I"]])

    def test_labels_follow_their_words_when_stops_go(self):
        story = marked("Well , Ada:0 ,:0 Bo:0 ,:0 left . | She:0 ran .")
        story.attributes[2, 5] = Attributes(head=4)
        bare = documents.parse(documents.line_of(augment.without_stops(story)))
        self.assertEqual(mentions_of(bare), [["Ada Bo", "She"]])
        self.assertEqual(bare.attributes, {(1, 2): Attributes(head=2)})


@of_a_script
class Corpora(ProgramTest):
    def test_attributes_come_from_the_trees(self):
        rows = [
            ("Every", "DET", "_", 2, "det", "Entity=(1-animal-new"),
            ("owl", "NOUN", "Number=Sing", 3, "nsubj", "Entity=1)"),
            ("fed", "VERB", "_", 0, "root", "_"),
            ("its", "PRON", "Poss=Yes", 5, "nmod", "Entity=(2-animal-new(1-animal-giv)"),
            ("chick", "NOUN", "Number=Sing", 3, "obj", "_"),
            ("and", "CCONJ", "_", 7, "cc", "_"),
            ("Bo", "PROPN", "Number=Sing", 5, "conj", "Entity=(3-person-new)2)"),
        ]
        lines = [
            f"{at}\t{word}\t_\t{tag}\t_\t{features}\t{parent}\t{relation}\t_\t{rest}\n"
            for at, (word, tag, features, parent, relation, rest) in enumerate(rows, 1)
        ]
        trees = self.scratch / "trees.gz"
        trees.write_bytes(gzip.compress(("# newdoc id = d\n" + "".join(lines)).encode()))
        plain = marked(" ".join(row[0] for row in rows))
        [found] = attributes.with_gum_attributes([plain], trees)
        self.assertEqual(
            found.attributes,
            {
                (0, 1): Attributes(1, "animal", "singular", "quantified"),
                (3, 3): Attributes(3, "animal", None, "possessive"),
                (3, 6): Attributes(4, "animal", "plural", "description"),
                (6, 6): Attributes(6, "person", "singular", "name"),
            },
        )

    PASSAGE = gap.Passage(
        "p", "Dr Ada met Bo's aunt and she left", (25, 28), ((3, 6), (11, 13)), (True, False)
    )

    def test_a_gap_name_becomes_its_whole_mention(self):
        found = marked("Dr:0 Ada:0 met Bo:1 's:1 aunt:1 and she left")
        labelled = gap.partly_labelled(self.PASSAGE, found)
        self.assertEqual(mentions_of(labelled), [["Dr Ada", "she"], ["Bo 's"]])
        self.assertTrue(labelled.partly_labelled)

    def test_gap_counts_a_mention_that_holds_one_name_but_not_both(self):
        for others, f1 in (([[0, 6]], 1), ([[0, 20]], 0), ([[3, 6], [11, 20]], 2 / 3), ([], 0)):
            path = self.scratch / "predicted.jsonl"
            path.write_text(json.dumps({"char_spans": [[*others, [25, 28]]]}))
            self.assertAlmostEqual(gap.f1([self.PASSAGE], path), f1)

    def test_winobias_wants_all_marked_mentions_in_one_cluster(self):
        key = marked("Ada:0 saw Bo and she:0 left")
        self.assertTrue(winobias.is_right(key, marked("Ada:0 saw Bo:0 and she:0 left")))
        self.assertFalse(winobias.is_right(key, marked("Ada:0 saw Bo:1 and she:1 left")))


@of_a_script
class Unlabelled(ProgramTest):
    def test_every_text_but_each_tenth_gives_a_passage_before_any_gives_two(self):
        text = ("Ada ran and\nran on. " * 10 + "She sat.\n") * 25
        lines = (json.dumps({"doc_key": str(n), "text": text}) + "\n" for n in range(1, 11))
        path = self.scratch / "texts.jsonl.gz"
        path.write_bytes(gzip.compress("".join(lines).encode()))
        found = list(map(json.loads, unlabelled.Sample("texts", 5500).lines(path.parent)))
        keys = [own["doc_key"] for own in found]
        self.assertEqual(keys, [*(f"{n}@0" for n in range(1, 10)), "1@1"])
        self.assertTrue(all(own["text"].endswith("She sat.\n") for own in found))
        self.assertEqual("".join(unlabelled.passages(text, 550)), text)


@of_a_script
class Scripts(ProgramTest):
    """The whole recipe, on a tiny encoder and a few sentences."""

    TINY = {
        "encoder.name": CASE / "encoder",
        "encoder.layers": 2,
        "encoder.frozen_layers": 1,
        "encoder.segment_length": 32,
    }

    def setUp(self):
        super().setUp()
        self.data, self.work = self.scratch / "data", self.scratch / "work"
        story = marked("Ada:0 Quill:0 lost her:0 hat . | She:0 ran .")
        his = marked("Bob:0 Reed:0 lost his:0 hat . | He:0 ran .")
        rows = [f"{n}\t{w.text}\t_\tX\t_\t_\t0\troot\t_\t_\n" for n, w in enumerate(story.words, 1)]
        for split in ("train", "dev"):
            names = ["GUM_news_a", "GUM_fiction_b"]
            for corpus in ("litbank", "ontogum"):
                stories = [replace(story, key=f"{names[0]}_0"), replace(his, key=f"{names[1]}_0")]
                documents.write(self.data / corpus / f"{split}.jsonl", stories)
            trees = "".join(f"# newdoc id = {name}\n{''.join(rows)}" for name in names)
            self.put(f"gum/{split}.conllu.gz", trees)
        places = {"0\t0\t0\t1": "PROP", "0\t3\t0\t3": "PRON", "1\t0\t1\t0": "PRON"}
        mentions = "".join(f"MENTION\tT\t{at}\t_\tPER\t{form}\n" for at, form in places.items())
        for name in names:
            self.put(f"litbank/mentions/{name}.ann", mentions)
        table = "ID\tText\tPronoun\tPronoun-offset\tA\tA-offset\tA-coref\tB\tB-offset\tB-coref\n"
        for pronoun, a, b in (("she", "Ines Vale", "Edda Reed"), ("he", "Hugo Hale", "Otto Lind")):
            text = f"{a} met {b} as {pronoun} left."
            table += f"{a}\t{text}\t{pronoun}\t27\t{a}\t0\tTRUE\t{b}\t14\tFALSE\n"
        for split in ("development", "validation"):
            self.put(f"gap/gap-{split}.tsv", table)
        for source in recipes.UNLABELLED_WORDS:
            text = {"doc_key": source, "text": "Ada lost her hat. She ran. " * 10}
            self.put(f"unlabelled/{source}.jsonl.gz", json.dumps(text) + "\n")
        for name in winobias.NAMES:
            conll = f"#begin document ({name}); part 0\n0 Ada (1)\n1 she (1)\n#end document\n"
            self.put(f"winobias/{name}.gz", conll)

    def put(self, name, text):
        path = self.data / name
        path.parent.mkdir(exist_ok=True, parents=True)
        path.write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())

    def script(self, name, *arguments, **options):
        return self.spanlink(*arguments, *CPU, program=ROOT / "scripts" / name, **options)

    def test_a_model_is_rebuilt_once_and_measured(self):
        command = ("rebuild-models", self.data, self.work, *sets(self.TINY))
        self.script(*command)
        rebuilt = {path.name for path in (self.work / "models").iterdir()}
        self.assertEqual(rebuilt, {"en", "en-fast", "en-large", "en-fiction"})
        for name in ("en", "en-fast", "en-large"):
            kept, last = (
                self.work / own / "model.safetensors"
                for own in (f"models/{name}", f"runs/{name}-last/best")
            )
            self.assertEqual(kept.read_bytes(), last.read_bytes())
        trained_on = "".join(p.read_text() for p in (self.work / "data").glob("ontogum*"))
        self.assertIn("GUM_news_a", trained_on)
        self.assertNotIn("GUM_fiction", trained_on)
        story = next(documents.read(self.work / "data/litbank-train.jsonl"))
        self.assertEqual(
            (story.attributes[0, 1].type, story.attributes[0, 1].form), ("person", "name")
        )
        self.assertNotIn("Memory for training", self.script(*command).stderr)
        said = self.script(*command, "--set", "training.epochs=9", status=1).stderr
        self.assertIn("was begun with other settings", said)
        linking = "--set=prediction.link_threshold=1e6"
        said = self.script(
            "measure-model", self.work / "models/en-large", self.data, linking
        ).stdout
        self.assertRegex(said, r"(?s)OntoGUM, CoNLL F1 +0.0.*GAP, F1 +0.0.*against it +0.0")
        fiction = (self.work / "models/en-fiction", self.data, "--litbank")
        self.assertIn("LitBank, CoNLL F1", self.script("measure-model", *fiction).stdout)

    def test_missing_data_is_named(self):
        said = self.script("rebuild-models", self.scratch, self.work, status=1).stderr
        self.assertIn("train.jsonl is missing; run scripts/fetch-corpora", said)
