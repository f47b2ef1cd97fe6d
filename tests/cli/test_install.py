"""`make install`, of the build under test. tests/checks/check_install.py tries every kind of
installation with a real model."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from models import CPU
from support import BUILD, ROOT, ProgramTest

HEADER = (ROOT / "src/spanlink.h").read_text()


def output_of(*command, **options):
    return subprocess.check_output(list(map(str, command)), text=True, **options)


def make(*arguments):
    own = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    build = f"BUILD={os.path.relpath(BUILD, ROOT)}"
    output_of("make", "-s", "-o", "all", build, *arguments, cwd=ROOT, env=own)


class Install(ProgramTest):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="spanlink-test-")
        cls.addClassCleanup(folder.cleanup)
        stage = Path(folder.name).resolve()
        make("install", f"DESTDIR={stage}/a stage", "PREFIX=/opt/spanlink")
        cls.prefix = (stage / "a stage/opt/spanlink").rename(stage / "moved")
        cls.program = cls.prefix / "bin/spanlink"

    def test_each_library_shows_the_headers_functions_and_no_other(self):
        declared = set(re.findall(r"^\w.*\b(spanlink_\w+)\(", HEADER, re.M))
        self.assertIn("spanlink_load", declared)
        for flag, name in (("-D", "libspanlink.so"), ("-g", "libspanlink.a")):
            listed = output_of("nm", flag, "--defined-only", self.prefix / "lib" / name)
            self.assertEqual(set(re.findall(r" [B-Zb-z] (\w+)", listed)), declared, name)

    def test_the_library_has_no_variables(self):
        if "__asan" in output_of("nm", self.program):
            self.skipTest("the sanitizers have their own")
        symbols = output_of("objdump", "-t", self.prefix / "lib/libspanlink.a")
        names = re.findall(r" O \.t?(?:data|bss)(?!\.rel\.ro)\S*\s+\w+ +(\S+)", symbols)
        self.assertEqual([name for name in names if not name.startswith(".gomp_critical")], [])

    def test_every_place_gives_one_version(self):
        version = re.search(r'SPANLINK_VERSION "(\d+\.\d+\.\d+)"', HEADER)[1]
        self.assertEqual(self.spanlink("--version").stdout, f"spanlink {version}\n")
        pc = self.prefix / "lib/pkgconfig/spanlink.pc"
        self.assertEqual(output_of("pkg-config", "--modversion", pc).strip(), version)

    def test_a_moved_tree_finds_its_models_and_configs_also_through_a_link(self):
        link = self.scratch / "spanlink"
        link.symlink_to(self.program)
        here = {"program": link, "cwd": self.scratch}
        said = self.spanlink("predict", "en", "-", status=1, **here).stderr
        self.assertIn("en needs its base encoder", said)
        encoder = f"--set=encoder.name={ROOT}/samples/tiny-encoder"
        words = (encoder, "--set=encoder.segment_length=32", "--words=50", "--json", *CPU)
        plans = [
            json.loads(self.spanlink("plan", config, *words, **here).stdout)["multiply_adds"]
            for config in ("small", ROOT / "configs/small.json", "spanbert-base")
        ]
        self.assertEqual(plans[0], plans[1])
        self.assertNotEqual(plans[0], plans[2])

    def test_a_program_away_from_its_tree_is_told_where_that_is(self):
        alone = self.scratch / "deep/spanlink"
        alone.parent.mkdir()
        shutil.copy(self.program, alone)
        env = {"SPANLINK_PREFIX": str(self.prefix)}
        here = {"program": alone, "cwd": self.scratch, "env": env}
        said = self.spanlink("predict", "en", "-", status=1, **here).stderr
        self.assertIn("en needs its base encoder", said)

    def test_the_manual_page_has_every_flag_and_key(self):
        page = (self.prefix / "share/man/man1/spanlink.1").read_text().replace("\\-", "-")
        for command in ("train", "predict", "evaluate", "score", "convert", "plan"):
            section = page.split(f".SS {command}\n")[1].split("\n.S")[0]
            text = self.spanlink(command, "--help").stdout
            for flag in re.findall(r"^ +(?:-\w, )?(--[\w-]+)", text, re.M):
                self.assertIn(flag + "\\fR", section)
            for key in re.findall(r"^  ([\w.]+)=", text, re.M):
                self.assertIn(f".TP\n\\fB{key}\\fR=", page)

    def complete(self, line):
        script = """source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                    _spanlink "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"
                 """
        source = self.prefix / "share/bash-completion/completions/spanlink"
        words = [self.program, *line.split(" ")]
        return output_of("bash", "-c", script, "bash", source, *words, cwd=self.scratch).split()

    def test_completion(self):
        (self.scratch / "entities").mkdir()
        self.assertEqual(self.complete("p"), ["predict", "plan"])
        self.assertEqual(
            self.complete("predict en"), ["en", "en-fast", "en-fiction", "en-large", "entities"]
        )
        self.assertEqual(self.complete("train small --re"), ["--recover"])
        self.assertEqual(self.complete("plan en --set memory.sp"), ["memory.span_tile="])
        configs = {path.stem for path in (ROOT / "configs").iterdir()}
        self.assertEqual(set(self.complete("train ")), configs | {"entities"})
        formats = self.spanlink("convert", "-", "--format=?", status=2).stderr.split(" takes ")[1]
        self.assertEqual(self.complete("convert --format "), formats.replace(",", "").split())

    def test_uninstall_leaves_only_what_was_there(self):
        copy = self.scratch / "prefix"
        shutil.copytree(self.prefix, copy, symlinks=True, copy_function=os.link)
        (copy / "lib/libother.so").touch()
        make("uninstall", f"HOME={self.scratch}", "PREFIX=~/prefix")
        self.assertEqual([p.name for p in copy.rglob("*") if not p.is_dir()], ["libother.so"])
