"""Several ranks on emulated cards, with the emulator's double of NCCL."""

import json
import re
import unittest

from emulated import EmulatedTest, emulator, settings
from models import DOCUMENTS
from ranks import RanksTest, needs_mpi, rank
from support import BUILD, ROOT

NCCL = BUILD / "emulator" / "libnccl.so.2"
JOB = settings("model.dropout=0.3", "training.documents_per_step=2", "training.max_steps=3")
FP32 = settings("precision=fp32")


def seeing(**values):
    return ("env", *(f"{name}={value}" for name, value in emulator(**values).items()))


@needs_mpi
@unittest.skipUnless(NCCL.exists(), "needs nccl.h among the CUDA toolkit's headers")
class Cards(EmulatedTest, RanksTest):
    def train_on(self, wrappers, *flags, status=0, cards="8.0:16384,8.0:16384", nccl=NCCL.parent):
        arguments = [*self.training("ranks"), *JOB, *flags]
        env = {**emulator(cards=cards), "LD_LIBRARY_PATH": str(nccl)}
        self.launch(*(rank(arguments, *wrapper) for wrapper in wrappers), status=status, env=env)

    def test_nccl_gives_one_processs_result_within_the_least_budget(self):
        flags = ["--dev", DOCUMENTS, *FP32]
        self.train_on([(), ()], *flags, "--budget", "1MiB", status=3)
        budget = int(re.search(r"--budget (\d+)MiB", self.said)[1])
        counts = [self.scratch / "0.json", self.scratch / "1.json"]
        self.train_on([seeing(counts=path) for path in counts], *flags, f"--budget={budget}M")
        self.assert_said_once("summing gradients by NCCL")
        self.train("one", *JOB, *flags, "--device", "cpu")
        self.assert_same_run("ranks", "one", 3)
        for path in counts:
            peak = json.loads(path.read_text())["peak_bytes"]
            self.assertIn(peak >> 20, range(550, budget + 1))

    def train_in_five_chunks(self, *ranks, status=0):
        """Each rank is its flags and its wrapper. Returns the arguments that all have."""
        data = self.scratch / "train.jsonl"
        documents = (
            {"sentences": [["She", "saw", "her", "."]] * count, "clusters": [[[0, 0], [2, 2]]]}
            for count in (5, 4, 3, 3, 2)
        )
        data.write_text("".join(json.dumps(document) + "\n" for document in documents))
        job = ["train", ROOT / "samples" / "config.json", "--train", data, *FP32]
        job += settings("training.dev_data=", "encoder.segment_length=8")
        job += settings("training.documents_per_step=4", "training.max_steps=2")
        job += settings("training.grad_norm=off", "model.projection=16", "model.hidden_size=16")
        cards = ",".join(["8.0:16384"] * len(ranks))
        env = {**emulator(cards=cards), "LD_LIBRARY_PATH": str(NCCL.parent)}
        run = [*job, "-s", self.scratch / "ranks", "--force"]
        commands = (rank([*run, *flags], *wrapper) for flags, wrapper in ranks)
        self.launch(*commands, status=status, env=env)
        return job

    def test_sums_overlap_the_backward_pass_however_the_ranks_shares_differ(self):
        # An epoch's five documents make steps of 4 and 1, so in the second two ranks have none.
        tilings = [
            [],
            settings("memory.segments_per_batch=1"),
            settings("memory.segments_per_batch=2", "memory.recompute=segments"),
        ]
        paths = [self.scratch / f"{number}.json" for number in range(3)]
        job = self.train_in_five_chunks(*zip(tilings, (seeing(counts=path) for path in paths)))
        self.spanlink(*job, "-s", self.scratch / "one", "--device", "cpu")
        self.assert_same_run("ranks", "one", 2)
        counts = [json.loads(path.read_text()) for path in paths]
        # Of a step's five chunks, two lie above the lowest layer. Two more sums are NCCL's trial.
        self.assertEqual([each["sums"] for each in counts], [2 + 2 * 5] * 3)
        self.assertEqual([each["overlapped_sums"] for each in counts], [4, 2, 2])

    def test_a_card_that_fails_among_the_sums_ends_every_rank_in_order(self):
        for faulty in (0, 1):
            wrappers = (seeing(nccl="faulty") if number == faulty else () for number in (0, 1))
            self.train_in_five_chunks(*(([], wrapper) for wrapper in wrappers), status=1)
            self.assert_said_once("summing gradients by NCCL")
            self.assert_said_once("error: ")
            self.assert_said_once(f"error: rank {faulty} on .*: cuda:{faulty}: could not")
            self.assertNotRegex(self.said, "(?i)MPI_ABORT")

    def test_without_nccl_sums_go_through_main_memory(self):
        (self.scratch / NCCL.name).write_text("")  # hides the system's own
        self.train_on([(), ("env", f"LD_LIBRARY_PATH={self.scratch}")], *FP32)
        self.assert_said_once("warning: rank 1 has no NCCL")
        self.train("one", *JOB, *FP32, "--device", "cpu")
        self.assert_same_run("ranks", "one", 3)

    def test_ranks_that_each_see_one_card_skip_and_scale_together_in_fp16(self):
        flags = settings("model.mention_loss=60", "training.max_steps=4")
        self.train_on([seeing(first_card=card) for card in (0, 1)], *flags, cards="7.5:15000")
        self.train("one", *JOB, *flags, env=emulator(cards="7.5:15000"))
        self.assertEqual({"skipped" in step for step in self.steps("one")}, {True, False})
        self.assert_same_run("ranks", "one", 4)

    def test_cards_that_do_not_suit_are_refused(self):
        for cards, wrapper, message in (
            ("8.0:16384", (), "rank 1 on .*cuda:0 is rank 0's card too"),
            ("8.0:16384,7.5:15000", (), "precision: rank 0 has bf16, and rank 1 has fp16"),
            ("8.0:16384", seeing(driver="missing"), "rank 0 has a GPU, and rank 1 has the CPU"),
        ):
            self.train_on([(), wrapper], cards=cards, status=1)
            self.assert_said_once(message)
        self.train_on([(), ()], "--wait", status=2)
        self.assert_said_once("error: --wait is for one process")

    def test_if_nccl_cannot_connect_all_ranks_sum_by_mpi(self):
        self.train("one", *JOB, *FP32, "--device", "cpu")
        for wrappers, warning in (
            ([seeing(nccl="offline"), ()], "rank 0 .*NCCL could not start"),
            ([(), seeing(nccl="unreachable")], "rank 1 .*NCCL could not connect the cards"),
            ([(), seeing(nccl="unlinked")], "rank 1 .*NCCL could not sum"),
            ([seeing(mig=1), seeing(mig=1)], "rank 0 .*NCCL could not connect the cards"),
        ):
            self.train_on(wrappers, *FP32, "--force")
            self.assert_said_once("warning: ")
            self.assert_said_once(f"warning: {warning}")
            self.assert_said_once("summing gradients by MPI")
            self.assert_same_run("ranks", "one", 3)

    def test_a_rank_with_a_wrong_card_ends_the_job(self):
        self.train_on([(), seeing(wrong="products")], status=1)
        self.assert_said_once(r"error: rank 1 on .*: cuda:1 \(.*\) failed the self-check")

    def test_any_ranks_overshoot_is_warned_of(self):
        self.train_on([(), seeing(blas="0,0,600")])
        self.assert_said_once("warning: the job holds .* more on rank 1's card")

    def test_ranks_plan_together_when_one_card_is_full(self):
        taken = self.scratch / "taken"
        taken.write_text("0 16000")
        self.train_on([(), seeing(taken=taken)], "--dry-run", "--budget", "8GiB")
        self.assertIn("fits the budget", self.printed)

    def test_a_lost_peer_ends_the_job(self):
        flags = settings("training.max_steps=off", "training.epochs=1000")
        self.train_on([(), seeing(nccl="lost")], *flags, status=1)
        self.assert_said_once("error: rank 1 on .*: NCCL could not sum the gradients")
