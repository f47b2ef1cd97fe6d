"""The command, downloads, and what is said when the system lacks something."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys

from binding import ARCHIVE, CPU, ROOT, TEXT, BindingTest, spanlink
from mock_hub import Server
from models import CASE
from support import BUILD, PROGRAM


class CommandTest(BindingTest):
    def test_it_is_the_program(self):
        command = ("predict", ARCHIVE, "-", *CPU)
        done = self.python("-m", "spanlink", *command, stdin=TEXT)
        self.assertEqual(done.stdout, self.spanlink(*command, stdin=TEXT).stdout)
        self.python("-m", "spanlink", *command, "--budget=2MiB", stdin=TEXT, status=3)

    def test_a_closed_pipe_ends_it_quietly(self):
        reading, writing = os.pipe()
        os.close(reading)
        with open(writing) as pipe:
            done = subprocess.run(
                [sys.executable, "-m", "spanlink", "--help"],
                stdout=pipe,
                stderr=subprocess.PIPE,
                env=self.environment({"PYTHONPATH": str(ROOT / "python")}),
            )
        self.assertEqual((done.returncode, done.stderr), (-signal.SIGPIPE, b""))

    def test_the_version_is_the_headers(self):
        header = (ROOT / "src" / "spanlink.h").read_text()
        self.assertIn(f'#define SPANLINK_VERSION "{spanlink.__version__}"', header)


class DownloadTest(BindingTest):
    def load_from_hub(self, cache, before=""):
        return self.script(
            before + f"spanlink.load({str(self.scratch / 'model')!r}, device='cpu')",
            env={
                "HF_HOME": str(self.scratch / cache),
                "HF_HUB_OFFLINE": "",
                "HF_ENDPOINT": self.hub.url,
                "no_proxy": "*",
            },
        ).stderr

    def test_a_download_shows_its_progress_unless_logging_is_silenced(self):
        files = {path.name: path.read_bytes() for path in (CASE / "encoder").iterdir()}
        files["config.json"] += b" " * (1 << 20)  # a small file is fetched without a word
        storage = Server()
        self.hub = Server(files, storage)
        self.addCleanup(storage.stop)
        self.addCleanup(self.hub.stop)
        config = self.scratch / "unpacked" / "config.json"
        config.parent.mkdir()
        subprocess.run(["tar", "xzf", ARCHIVE, "-C", config.parent], check=True)
        config.write_text(config.read_text().replace('"encoder"', '"owner/model"'))
        archive = shutil.make_archive(self.scratch / "packed", "gztar", config.parent)
        os.rename(archive, self.scratch / "model")

        said = self.load_from_hub("first")
        self.assertIn("spanlink: downloading config.json of owner/model", said)
        self.assertTrue(said.endswith("spanlink: config.json 100%\n"), said)
        self.assertEqual(self.load_from_hub("first"), "")
        quiet = "import logging; logging.getLogger('spanlink').setLevel(logging.ERROR)\n"
        self.assertEqual(self.load_from_hub("second", quiet), "")


class MissingTest(BindingTest):
    def test_a_missing_library_is_named_with_its_package(self):
        runtime = shutil.copytree(ROOT / "python/spanlink", self.scratch / "spanlink") / "_runtime"
        for built, folder in [(PROGRAM, "bin"), (BUILD / "libspanlink.so.1", "lib")]:
            copy = runtime / folder / built.name
            copy.parent.mkdir(parents=True)
            copy.write_bytes(re.sub(rb"libjansson\.so\.\d", b"libmissing.so.1", built.read_bytes()))
            copy.chmod(0o755)
        options = {"env": {"PYTHONPATH": str(self.scratch)}, "status": 1}
        said = self.python("-m", "spanlink", "--help", **options).stderr
        self.assertRegex(said, "needs libmissing.so.1, .* again from source")

        (runtime / "packages.json").write_text(json.dumps({"libmissing.so.1": "libmissing1"}))
        for done in (self.python("-m", "spanlink", **options), self.script("load()", **options)):
            self.assertIn("apt-get install libmissing1\n", done.stderr)

    def test_a_checkout_that_is_not_built_says_so(self):
        done = self.script("load()", env={"SPANLINK_BUILD": str(self.scratch)}, status=1)
        self.assertIn("run scripts/install-packages and make", done.stderr)

    def test_a_dry_run_gives_the_command_and_installs_nothing(self):
        fakes = {"dpkg-query": '[ "$4" = libdnnl-dev ] || echo installed', "apt-get": "exit 9"}
        for name, body in {**fakes, "sudo": "exit 9"}.items():
            (self.scratch / name).write_text(f"#!/bin/sh\n{body}\n")
            (self.scratch / name).chmod(0o755)
        path = {"PATH": f"{self.scratch}:{os.environ['PATH']}"}
        done = self.spanlink("--dry-run", program=ROOT / "scripts/install-packages", env=path)
        self.assertTrue(done.stdout.endswith("apt-get install libdnnl-dev\n"), done.stdout)
