"""Markup and given mentions as arguments, and models that travel by pickle."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

from binding import ARCHIVE, TEXT, BindingTest, load, spanlink
from spanlink import _shared


class Arguments(BindingTest):
    def test_markup(self):
        page = "<p>R&amp;D <b>won</b></p><script>it</script>"
        result = self.model.predict(page, markup="html", mentions=[(3, 10)])
        self.assertEqual((result.words, result.texts), (["R&D", "won"], [["R&amp;D"]]))
        self.assertEqual(result.resolved, page)
        [result] = self.model.predict(["**Hi** `it`"], markup="markdown")
        self.assertEqual(result.words, ["Hi"])
        chat = self.model.predict("Ann: I ran.\nBo: I sat.", markup="transcript")
        self.assertTrue(any({(0, 3), (5, 6)} <= set(spans) for spans in chat.char_spans))

    def test_mentions(self):
        spans = [
            (0, 11, "PER"),
            {"start": 17, "end": 20},
            SimpleNamespace(start_char=33, end_char=36),
        ]
        results = self.model.predict([TEXT] * 4, mentions=[spans, [], None, spans[:1]])
        given, none, free, one = (sorted(sum(result.char_spans, [])) for result in results)
        self.assertEqual((given, none, one), ([(0, 11), (17, 20), (33, 36)], [], [(0, 11)]))
        self.assertEqual(free, sorted(sum(self.model.predict(TEXT).char_spans, [])))

    def test_mistakes(self):
        for kind, message, texts, options in [
            (spanlink.UsageError, "it takes 'markdown'", TEXT, {"markup": "md"}),
            (spanlink.UsageError, "no part of the text", "Hi", {"mentions": [(0, 3)]}),
            (spanlink.UsageError, r"is \(-1, 1\)", "Hi", {"mentions": [(-1, 1)]}),
            (TypeError, r"a mention is \(start, end\)", "Hi", {"mentions": (0, 1)}),
            (spanlink.UsageError, "1 lists for 2 texts", ["a b", "c"], {"mentions": [[]]}),
            (spanlink.UsageError, r"no list for texts\[1\]", iter("ab"), {"mentions": [[]]}),
        ]:
            with self.subTest(message), self.assertRaisesRegex(kind, message):
                list(self.model.predict(texts, **options))


class Pickling(BindingTest):
    def test_copies_share_one_model_that_loads_at_its_first_use(self):
        with load(settings={"prediction.link_threshold": -99}) as model:
            expected, pickled = model.predict(TEXT), pickle.dumps(model)
        self.assertLess(len(pickled), 1000)
        copies = [pickle.loads(pickled) for _ in range(4)]
        self.addCleanup(copies[0].close)
        self.assertEqual(_shared._workers, {})
        with ThreadPoolExecutor(4) as pool:
            self.assertEqual(list(pool.map(lambda own: own.predict(TEXT), copies)), [expected] * 4)
        self.assertEqual(len({id(own._worker) for own in copies}), 1)
        copies[0].close()
        self.assertEqual(_shared._workers, {})
        self.assertEqual(copies[1].predict(TEXT), expected)

    def test_a_relative_path_holds_in_a_process_that_works_elsewhere(self):
        self.script(
            f"""
import pickle, subprocess
os.chdir({str(ARCHIVE.parent)!r})
pickled = pickle.dumps(spanlink.load("model.tar.gz", device="cpu"))
use = "import pickle, sys; assert pickle.load(sys.stdin.buffer).predict('Hi').words == ['Hi']"
subprocess.run([sys.executable, "-c", use], input=pickled, cwd="/", check=True)
"""
        )
