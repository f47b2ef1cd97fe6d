"""A model in its process: threads, Ctrl-C, fork, exit and memory."""

import json
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

from binding import PRELUDE, TEXT, BindingTest, spanlink
from spanlink import _documents, _library

LONG = " ".join([TEXT] * 10_000)
RESIDENT = """
def resident():
    return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
"""


class ProcessTest(BindingTest):
    def during_a_long_prediction(self, action, kind):
        """The action needs the GIL, and must make the library stop before it has finished."""
        stopped = threading.Event()

        def call(name, *arguments):
            if name == "predict":
                threading.Timer(0.01, action).start()
            try:
                _library.call(name, *arguments)
            except _library.Stopped:
                stopped.set()
                raise

        with mock.patch.object(_documents, "call", call), self.assertRaises(kind):
            self.model.predict(LONG)
        self.assertTrue(stopped.is_set())

    def test_ctrl_c_stops_the_library_and_the_model_goes_on(self):
        before = self.model.predict(TEXT)
        handler = signal.signal(signal.SIGINT, signal.default_int_handler)
        self.addCleanup(signal.signal, signal.SIGINT, handler)
        self.during_a_long_prediction(
            lambda: os.kill(os.getpid(), signal.SIGINT), KeyboardInterrupt
        )
        self.assertIsNone(self.model._worker._current)
        self.assertEqual(self.model.predict(TEXT), before)

    def test_closing_stops_a_call_and_refuses_later_ones(self):
        self.during_a_long_prediction(self.model.close, spanlink.UsageError)
        self.assertRaisesRegex(spanlink.UsageError, "closed", self.model.predict, TEXT)
        self.assertIn("closed", repr(self.model))

    def test_threads_share_a_model(self):
        texts = [" ".join(TEXT.split()[count % 11 :]) for count in range(60)]
        with ThreadPoolExecutor(6) as pool:
            results = list(pool.map(self.model.predict, texts))
        self.assertEqual(results, list(map(self.model.predict, texts)))

    def test_a_model_is_freed_with_its_last_reference_even_after_an_error(self):
        done = self.script("""
import gc, threading
gc.disable()
model = load()
worker = model._worker
try:
    model.predict("a" * 2**21)
except spanlink.Error:
    print(bool(worker.model), threading.active_count())
del model
print(bool(worker.model))
""")
        self.assertEqual(done.stdout, "True 1\nFalse\n")

    def test_forked_children_go_on_with_the_model(self):
        done = self.script("""
import multiprocessing
model = load(threads=2)
expected = model.predict(TEXT)
def predict(text):
    return model.predict(text)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(predict, [TEXT] * 4) == [expected] * 4)
""")
        self.assertEqual(done.stdout, "True\n")

    def test_a_fork_and_an_exit_in_the_middle_of_a_call(self):
        done = self.script("""
import threading, time, warnings
warnings.simplefilter("ignore", DeprecationWarning)
model = load()
def predict(text):
    try:
        model.predict(text)
    except spanlink.UsageError as error:
        return error
threading.Thread(target=predict, args=[TEXT * 10_000], daemon=True).start()
while not model._worker._current:
    time.sleep(0.001)
if os.fork() == 0:
    print(predict(TEXT))
else:
    print(os.wait()[1])
""")
        self.assertRegex(done.stdout, "^this model was in use when the process forked.*\n0\n$")
        self.assertEqual(done.stderr, "")

    def test_a_model_works_in_an_exit_handler(self):
        first = "import atexit\natexit.register(lambda: print(len(model.predict(TEXT).words)))"
        done = self.python("-c", first + PRELUDE + "model = load()")
        self.assertEqual((done.stdout, done.stderr), ("19\n", ""))

    def test_memory_stays_flat(self):
        """A leak of one document, or of one string from the library, would be 1 MB or more."""
        done = self.script(f"""{RESIDENT}
model = load(threads=1)
sizes = []
for calls in (200, 1000):
    for _ in range(calls):
        model.predict(TEXT + " " * 2000)
    sizes.append(resident())
print(sizes)
""")
        before, after = json.loads(done.stdout)
        self.assertLess(after - before, 400_000)
