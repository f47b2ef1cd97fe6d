"""What CUDA's libraries take for themselves, and cards that compute wrongly."""

import json
import os
import re
import subprocess

from emulated import EmulatedTest, emulator, settings
from models import ARCHIVE, CONFIG, DOCUMENTS
from support import ROOT

MIB = 1 << 20
PLAN = ["plan", CONFIG, "--train", DOCUMENTS, "--json"]
PREDICT = ["predict", ARCHIVE, DOCUMENTS]
ONE_STEP = settings("training.max_steps=1")
OVERSHOOT = r"warning: the job holds 4\d\d\.\d MiB more on cuda:0 .* than was planned"


class Memory(EmulatedTest):
    def planned(self, env=None):
        return json.loads(self.spanlink(*PLAN, env=env).stdout)["peak_bytes"]

    def test_a_large_cublas_stays_within_the_least_budget(self):
        usual = self.planned()
        for blas in ("600", "0,600"):
            env = emulator(blas=blas)
            said = self.train("run", "--force", "--budget", usual, status=3, env=env).stderr
            budget = int(re.search(r"--budget (\d+)MiB", said)[1]) * MIB
            command = [*self.training("run"), *ONE_STEP, "--force", "--budget", budget]
            self.assertIn(self.counts(*command, env=env)["peak_bytes"], range(728 * MIB, budget))
            self.assertNotIn("than was planned", self.done.stderr)

    def test_lazy_loading_is_asked_for_unless_the_user_has_chosen(self):
        usual, old = self.planned(), emulator(driver="eager")
        self.assertEqual(self.planned(old), usual)
        for nvml in ("", "container", "missing"):
            env = {**old, **emulator(nvml=nvml), "CUDA_MODULE_LOADING": "EAGER"}
            self.assertEqual(self.planned(env), usual + 700 * MIB)

    def test_a_later_overshoot_is_warned_of_once(self):
        for nvml in ("", "container", "missing"):
            env = emulator(blas="0,0,600", nvml=nvml)
            said = self.spanlink(*PREDICT, *settings("memory.pair_tile=20"), env=env).stderr
            self.assertEqual(len(re.findall(OVERSHOOT, said)), 1, said)
        command = [*self.training("run"), *settings("training.max_steps=3")]
        counts = self.counts(*command, env=emulator(blas="0,0,600"))
        self.assertEqual(len(re.findall(OVERSHOOT, self.done.stderr)), 1, self.done.stderr)
        self.assertEqual(self.steps("run")[-1]["peak_bytes"], counts["peak_bytes"])


class SelfCheck(EmulatedTest):
    def test_a_wrong_card_gives_no_clusters(self):
        env = emulator(wrong="products", name="Odd card")
        refusal = r"cuda:0 \(Odd card, bf16\) failed the self-check .* --device"
        done = self.spanlink(*PREDICT, "--wait", status=1, env=env)
        self.assertRegex(done.stderr, f"error: {refusal}")
        self.assertEqual(done.stdout, "")
        done = self.spanlink(*PLAN, "--device", "cuda", "--budget", "8GiB", env=env)
        self.assertRegex(done.stderr, f"warning: {refusal}")

    def test_a_wrong_card_is_passed_over_with_a_warning(self):
        env = emulator(cards="8.0:4000,8.0:4000", skip=5)
        done = self.spanlink(*PREDICT, env=env)
        self.assertRegex(done.stderr, r"warning: .*cuda:0 \(.*\) failed the self-check")
        self.assertIn("cuda:1", done.stderr)
        self.assertEqual(done.stdout, self.spanlink(*PREDICT).stdout)

    def test_it_runs_every_kernel(self):
        sources = (ROOT / "kernels" / "cuda").glob("*.cu")
        written = sum(path.read_text().count("__global__") for path in sources)
        # A template is written once, and compiled for each of its uses.
        command = ["nm", "--demangle", os.environ["SPANLINK_CUDA_PLUGIN"]]
        symbols = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        plain = re.findall(r" t spanlink::\w+_kernel\([^()]*\)$", symbols, re.M)
        uses = re.findall(r" t void spanlink::(\w+_kernel)<[^()]*\([^()]*\)$", symbols, re.M)
        self.assertEqual(len(plain) + len(set(uses)), written)
        self.assertEqual(self.counts(*PLAN)["kernels"], len(plain) + len(uses))
