"""scripts/check-layers, on small trees that are compiled here."""

import os
import subprocess

from support import ROOT, ProgramTest, of_a_script


def including(*headers):
    return "".join(f'#include "{header}"\n' for header in headers)


SOUND = {
    "src/base/log.h": "#include <stdio.h>\nvoid note(void);\n",
    "src/base/log.c": including("base/log.h") + "void note(void) {}\n",
    "kernels/cpu/product.h": including("base/log.h"),
    "kernels/backend.h": including("kernels/cpu/product.h"),
    "src/data/read/text.h": including("base/log.h"),
    "src/data/reader.h": including("data/read/text.h"),
    "src/store/archive.h": "",
    "src/spanlink.h": "",
    "src/api/model.h": including("spanlink.h", "data/reader.h", "kernels/backend.h"),
    "src/cli/main.c": including("spanlink.h", "base/log.h") + "int main(void) { note(); }\n",
}


@of_a_script
class LayersTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.write(SOUND)

    def write(self, files):
        for name, code in files.items():
            (self.scratch / name).parent.mkdir(parents=True, exist_ok=True)
            (self.scratch / name).write_text(code)
        for name in files:
            if name.endswith(".c"):
                target = (self.scratch / "build" / "objects" / name).with_suffix(".o")
                target.parent.mkdir(parents=True, exist_ok=True)
                command = ["cc", "-I.", "-Isrc", "-c", name, "-o", target]
                subprocess.run(command, cwd=self.scratch, check=True)

    def faults(self, files, status=1):
        self.write(files)
        program = ROOT / "scripts" / "check-layers"
        return self.spanlink("--root", self.scratch, program=program, status=status).stderr

    def test_a_sound_tree_passes(self):
        comments = '/*\n#include "api/model.h"\n*/\n// #include "api/model.h"\n'
        self.assertEqual(self.faults({"src/base/text.h": comments}, status=0), "")

    def test_an_include_that_points_up_however_it_is_spelt(self):
        for line in (
            '#include "api/model.h"',
            "#include <api/model.h>",
            '#  include "../api/model.h" /* why */',
            '#include "src/api/model.h"',
        ):
            self.assertEqual(
                self.faults({"src/plan/up.h": f'/* two\nlines */ char *s = "/*";\n{line}\n/**/'}),
                "src/plan/up.h:3 includes src/api/model.h, but src/api/ is not on a row below "
                "src/plan/\n",
            )

    def test_each_kind_of_file_and_folder_has_its_row(self):
        self.write({"tests/testing.h": ""})
        wrong = {
            "src/data/write/beside.c": "store/archive.h",
            "src/train/public.h": "spanlink.h",
            "kernels/cuda/rows.cu": "data/reader.h",
            "kernels/cuda/grids.cuh": "data/reader.h",
            "tokenizer/split.h": "kernels/backend.h",
            "src/cli/checks.h": "tests/testing.h",
        }
        said = self.faults({name: including(header) for name, header in wrong.items()})
        self.assertCountEqual([line.split(":")[0] for line in said.splitlines()], wrong)

    def test_a_call_that_points_up_without_an_include(self):
        files = {
            "src/train/loop.c": "void train(void) {}",
            "src/plan/advice.c": "void train(void); void advise(void) { train(); }",
        }
        self.assertIn("src/plan/advice.c uses train of src/train/loop.c, but", self.faults(files))

    def test_a_folder_in_no_row(self):
        said = self.faults({"src/misc/deep/helpers.h": "", "src/loose.h": ""})
        self.assertIn("src/misc/ is in no row", said)
        self.assertIn("src/ is in no row", said)

    def test_a_circle_of_includes_through_sources_and_headers(self):
        files = {
            "src/plan/a.h": "",
            "src/plan/b.h": including("plan/c.h"),
            "src/plan/c.h": "",
            "src/plan/a.c": including("plan/a.h", "plan/b.h"),
        }
        self.faults(files, status=0)
        self.assertEqual(
            self.faults({"src/plan/c.c": including("plan/a.h")}).split("\n    "),
            [
                "a circle:",
                "src/plan/a.c:2 includes src/plan/b.h",
                "src/plan/b.h:1 includes src/plan/c.h",
                "src/plan/c.c:1 includes src/plan/a.h\n",
            ],
        )

    def test_a_circle_behind_a_header_that_declares_for_another_file(self):
        files = {
            "src/plan/a.h": "void plan(void); void advise(void);",
            "src/plan/a.c": including("plan/a.h") + "void plan(void) { advise(); }",
            "src/plan/b.c": including("plan/a.h") + "void advise(void) {}",
        }
        said = self.faults(files)
        self.assertIn("src/plan/a.c uses advise of src/plan/b.c", said)
        self.assertIn("src/plan/b.c:1 includes src/plan/a.h", said)

    def test_too_many_files_in_a_folder(self):
        files = {f"src/plan/file{number}.c": "" for number in range(16)}
        self.faults({**files, "src/plan/file0.h": "", "src/plan/inner/more.c": ""}, status=0)
        self.assertIn("src/plan/ has 17 .c files", self.faults({"src/plan/more.c": ""}))

    def test_an_old_object_is_not_trusted(self):
        os.utime(self.scratch / "build/objects/src/base/log.o", (0, 0))
        self.assertIn("src/base/log.c has no object", self.faults({}))
