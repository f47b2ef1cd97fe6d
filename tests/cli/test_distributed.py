"""Training on several ranks gives one process's result, and fails as clearly."""

import fcntl
import os
import re
import shutil
import signal
import time

from models import (
    ARCHIVE,
    CONFIG,
    DOCUMENTS,
    RANDOM,
    ModelTest,
    log_of,
    sets,
    state_of,
    steps_of,
    weights_of,
)
from ranks import RanksTest, needs_mpi, rank
from support import BUILD, FIXTURES, PROGRAM, json_lines

DEV = ("--dev", DOCUMENTS)
# The five documents make steps of 2, 2 and 1.
PAIRS = {**RANDOM, "training.documents_per_step": 2, "training.epochs": 4}
ENDLESS = {**PAIRS, "training.epochs": 100000}


@needs_mpi
class Ranks(ModelTest, RanksTest):
    def train_on(self, count, name, settings=None, *flags, **options):
        self.launch(*[rank(self.train_arguments(name, settings, *flags))] * count, **options)
        return self.scratch / name


class Results(Ranks):
    def test_two_ranks_give_one_processs_losses_and_validation(self):
        self.train("one", PAIRS, *DEV, "--init", ARCHIVE)
        run = self.train_on(2, "two", PAIRS, *DEV, "--init", ARCHIVE)
        self.assert_same_run("two", "one", 12)
        self.assertGreater(log_of(run)[-1]["validation"]["coref_f1"], 0)
        for pattern in ("2 ranks on 1 host", "fits the budget", "epoch 4/4: loss", "Finished"):
            self.assert_said_once(pattern)
        self.assertNotIn("idle", self.said)

    def test_ranks_without_a_document_to_train_or_validate_keep_in_step(self):
        dev = self.write_documents("dev.jsonl", json_lines(DOCUMENTS.read_text())[:2])
        self.train("one", PAIRS, "--dev", dev)
        self.train_on(3, "three", PAIRS, "--dev", dev)
        self.assert_same_run("three", "one", 12)
        self.assert_said_once("documents_per_step=2 leaves 1 of 3 ranks idle")

    def test_other_optimizers_adapters_and_frozen_layers(self):
        for name, settings in {
            "adafactor": {"encoder.frozen_layers": 1},
            "sgd": {"encoder.lora_rank": 3, "training.encoder_learning_rate": 0.01},
        }.items():
            settings |= {**PAIRS, "training.optimizer": name, "training.documents_per_step": 4}
            self.train(f"{name}-1", settings)
            self.train_on(2, f"{name}-2", settings)
            self.assert_same_run(f"{name}-2", f"{name}-1", 8)

    def test_gradients_of_many_chunks_stay_within_each_ranks_least_budget(self):
        settings = {**PAIRS, "model.hidden_size": 700, "training.max_steps": 2}
        self.train_on(3, "three", settings, "--budget", "1MiB", "--dry-run", status=3)
        self.assertEqual(self.printed.count("does not fit"), 1)
        budget = int(re.search(r"--budget (\d+)MiB", self.said)[1])
        sanitized = BUILD.name == "sanitize"  # its own memory is in no plan
        run = self.train_on(3, "three", settings, *([] if sanitized else [f"--budget={budget}M"]))
        self.train("one", settings)
        self.assert_same_run("three", "one", 2)
        if not sanitized:
            self.assertLessEqual(steps_of(run)[-1]["peak_bytes"], budget << 20)


class Recovery(Ranks):
    def test_the_same_ranks_go_on_bit_for_bit(self):
        whole = self.train_on(2, "whole", PAIRS, *DEV)
        self.train_on(2, "run", {**PAIRS, "training.max_steps": 4}, *DEV)
        run = self.train_on(2, "run", PAIRS, *DEV, "--recover")
        self.assert_said_once("Going on after step 4, bit for bit")
        self.assertEqual(weights_of(run), weights_of(whole))

    def test_other_numbers_of_ranks_go_on_and_split_the_recorded_budget(self):
        def arguments(steps):
            settings = sets({**PAIRS, "training.max_steps": steps})
            return ["train", CONFIG, "-s", self.scratch / "run", "-r", "--device=cpu", *settings]

        self.spanlink(*arguments(2), "--budget", "1500MiB", "--threads", 2)
        self.launch(*[rank(arguments(7))] * 2)
        for part in ("(1 thread,", "budget of 750.0 MiB", "number of ranks", "only to rounding"):
            self.assertIn(part, self.said)
        said = self.spanlink(*arguments("off")).stderr
        for part in ("(2 threads,", "budget of 1.46 GiB", "only to rounding"):
            self.assertIn(part, said)
        self.train("one", PAIRS)
        self.assert_same_run("run", "one", 12)

    def test_no_rank_goes_on_with_more_than_the_lowest_budget(self):
        def arguments(steps, *flags):
            settings = sets({**PAIRS, "training.max_steps": steps})
            return [
                "train",
                CONFIG,
                "-s",
                self.scratch / "run",
                "-r",
                "--device=cpu",
                *settings,
                *flags,
            ]

        self.launch(rank(arguments(1, "--budget=2GiB")), rank(arguments(1, "--budget=300MiB")))
        self.launch(*[rank(arguments(2))] * 2)
        self.assertIn("budget of 300.0 MiB", self.said)

    def test_force_moves_the_run_that_every_rank_starts_from(self):
        run = self.train("run", {"training.max_steps": 2})
        self.train("one", PAIRS, "--init", run)
        self.train_on(2, "run", PAIRS, "--force", "--init", run)
        self.assertEqual([path.name for path in run.glob("previous-*")], ["previous-1"])
        self.assert_same_run("run", "one", 12)

    def test_only_recovery_needs_a_shared_folder(self):
        def launch(steps, status):
            settings = sets({"training.max_steps": steps})
            arguments = ["train", CONFIG, "-s", "run", "-r", "--device=cpu", *settings]
            self.launch(*(rank(arguments, "env", "-C", host) for host in hosts), status=status)

        hosts = [self.scratch / "a", self.scratch / "b"]
        for host in hosts:
            host.mkdir()
        launch(1, 0)
        self.assertEqual(list(hosts[1].iterdir()), [])
        launch(2, 1)
        self.assert_said_once("error: rank 1 on .*: run/last is not here")


class Defaults(Ranks):
    def test_ranks_on_one_host_split_its_cores_and_memory(self):
        def share(plan):
            number, unit = re.search(r"budget of ([\d.]+) (\w+)", plan).groups()
            threads = int(re.search(r"cpu \((\d+) thread", plan)[1])
            return threads, float(number) * {"MiB": 1, "GiB": 1 << 10, "TiB": 1 << 20}[unit]

        arguments = ["train", CONFIG, "--device", "cpu", "--dry-run"]
        unset = ("env", "-u", "OMP_NUM_THREADS")
        cores, memory = share(self.spanlink(*rank(arguments, *unset[1:]), program="env").stdout)
        self.launch(*[rank(arguments, *unset)] * 4)
        self.assertEqual(self.printed.count("Memory for training"), 1)
        threads, budget = share(self.printed)
        self.assertEqual(threads, max(cores // 4, 1))
        self.assertLess(budget, memory / 2)  # a quarter, but others use the machine meanwhile


class Failures(Ranks):
    def fail_on_rank_1(self, *flags, status=1):
        arguments = self.train_arguments("run", PAIRS)
        self.launch(rank(arguments), rank([*arguments, *flags]), status=status)
        self.assert_said_once("error: ")
        self.assertFalse((self.scratch / "run").exists())

    def start_training(self, script='echo $$ >"$0" && exec "$@"'):
        """Returns the launcher and rank 1's process id, once steps are being taken."""
        arguments = self.train_arguments("run", ENDLESS, *DEV)
        pid, log = self.scratch / "pid", self.scratch / "run" / "log.jsonl"
        wrapper = ("sh", "-c", script, pid)
        process = self.start(rank(arguments), rank(arguments, *wrapper))
        while process.poll() is None and not (log.exists() and log.stat().st_size > 500):
            time.sleep(0.005)
        return process, int(pid.read_text())

    def test_one_ranks_failure_is_the_jobs(self):
        self.fail_on_rank_1("--train", FIXTURES / "inputs/bad/reversed.jsonl")
        self.assertRegex(self.said, r"error: rank 1 on \S+: \S+reversed.jsonl:\d")
        self.fail_on_rank_1("--budget", "20MiB", status=3)
        self.assertRegex(self.said, r"error: rank 1 on .*the budget is 20")

    def test_ranks_that_differ_are_refused(self):
        documents = json_lines(DOCUMENTS.read_text())
        documents[0]["clusters"].pop()
        for flags, message in (
            (sets({"training.seed": 5}), "training.seed: rank 0 has 13, and rank 1 has 5"),
            (("--train", self.write_documents("other.jsonl", documents)), "the training data"),
            (("--init", ARCHIVE), "their weights"),
            (("--dry-run",), "their flags"),
        ):
            self.fail_on_rank_1(*flags)
            self.assertIn(f"error: the ranks differ in {message}", self.said)

    def test_data_from_a_pipe_is_refused(self):
        self.launch(*[rank(["train", CONFIG, "--train", "-", "--dry-run"])] * 2, status=2)
        self.assert_said_once("give a file in place of -")

    def test_a_checkpoint_that_rank_0_cannot_write_ends_the_job(self):
        # MPI's shared memory is a file too, so the limit must leave room for it.
        settings = {**ENDLESS, "model.hidden_size": 800, "training.checkpoint_every": 1}
        arguments = self.train_arguments("run", settings)
        self.launch(rank(arguments, "prlimit", "--fsize=10000000"), rank(arguments), status=1)
        self.assert_said_once("error: rank 0 on .*optimizer.safetensors: cannot write")

    def test_a_signal_to_any_rank_stops_all_with_a_checkpoint(self):
        process, pid = self.start_training()
        os.kill(pid, signal.SIGTERM)
        self.finish(process, status=128 + signal.SIGTERM)
        run = self.scratch / "run"
        self.assert_said_once(r"To stop with a checkpoint, run kill \d+ ")
        self.assert_said_once(f"Stopped after step {len(steps_of(run))};")
        self.assertEqual(state_of(run)["step"], len(steps_of(run)))

    def test_a_killed_rank_ends_the_job_though_the_launcher_does_not_see_it(self):
        process, pid = self.start_training('"$@" & echo $! >"$0"; wait; exec sleep 600')
        os.kill(pid, signal.SIGKILL)
        self.finish(process, status=1)
        self.assert_said_once(rf"error: rank 0 on .*: rank 1 \(process {pid}\) has died")
        with (self.scratch / "run" / ".lock").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # which rank 0 holds for as long as it lives
        self.train("run", {**ENDLESS, "training.max_steps": 1}, *DEV, "--recover")

    def test_a_launcher_that_mpi_does_not_know_is_refused(self):
        arguments = self.train_arguments("run")
        disguise = ("env", "-u", "OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE=4")
        self.launch(rank(arguments, *disguise), status=1)
        self.assertIn("(MV2_COMM_WORLD_SIZE=4), but MPI sees 1", self.said)
        self.assertFalse((self.scratch / "run").exists())


class WithoutThePlugin(ModelTest):
    def setUp(self):
        super().setUp()
        self.program = shutil.copy(PROGRAM, self.scratch)

    def test_several_ranks_are_refused(self):
        for name in ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS", "PMIX_RANK"):
            self.train("run", status=1, env={name: "2"}, program=self.program)
            self.assertRegex(self.said, rf"\({name}=2\), but .*libspanlink-mpi.so is missing")
        (self.scratch / "libspanlink-mpi.so").write_text("")
        self.train("run", status=1, env={"PMI_SIZE": "2"}, program=self.program)
        self.assertIn("the MPI plug-in does not load", self.said)
        self.assertFalse((self.scratch / "run").exists())

    def test_a_batch_script_one_rank_and_other_commands_need_none(self):
        for name, env in {
            "batch": {"SLURM_NTASKS": "4", "SLURM_PROCID": "0"},
            "step": {"SLURM_NTASKS": "4", "SLURM_STEP_NUM_TASKS": "1", "PMIX_RANK": "0"},
            "nested": {"SLURM_STEP_NUM_TASKS": "2", "OMPI_COMM_WORLD_SIZE": "1"},
        }.items():
            run = self.train(name, {"training.max_steps": 1}, env=env, program=self.program)
            self.assertEqual(len(steps_of(run)), 1)
        done = self.spanlink("predict", run, DOCUMENTS, env={"PMI_SIZE": "2"}, program=self.program)
        self.assertEqual(len(json_lines(done.stdout)), 5)
