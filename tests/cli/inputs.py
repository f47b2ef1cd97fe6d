"""Helpers for tests that write a file and read it with convert."""

from models import ModelTest
from support import FIXTURES, json_lines

SAMPLES = FIXTURES / "inputs" / "documents"


def sentences_of(document):
    return [" ".join(sentence) for sentence in document["sentences"]]


class InputTest(ModelTest):
    def write(self, name, content):
        path = self.scratch / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def convert(self, *arguments, **options):
        """Returns the documents. `self.said` is what it printed."""
        done = self.spanlink("convert", *arguments, **options)
        self.said = done.stderr
        return json_lines(done.stdout)

    def read(self, name, content, *flags):
        return self.convert(self.write(name, content), *flags)

    def refusal(self, name, content, *flags):
        return self.spanlink("convert", self.write(name, content), *flags, status=1).stderr
