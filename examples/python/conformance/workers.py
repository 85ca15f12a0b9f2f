"""Runs trials in child processes, so that a crash or a hang costs one call and names its seed."""

from __future__ import annotations

import multiprocessing
import time
import traceback
from collections.abc import Iterator
from multiprocessing.connection import Connection, wait

import idx
import torch

from trial import Report, Trial

PATIENCE_SECONDS = 45
MOST_RESTARTS = 6


def attempt(seed: int, device: str) -> tuple[Report, bool]:
    """The report, and whether this process can go on: a CUDA fault poisons its context."""
    trial = None
    try:
        trial = Trial(seed, device)
        return trial.run(), True
    except Exception as error:
        where = traceback.extract_tb(error.__traceback__)[-1]
        text = f"{type(error).__name__} in {where.name}: {str(error)[:300]}\n{trial}"
        is_fatal = isinstance(error, idx.device_error) or "CUDA" in str(error)
        return Report(seed, trial.call.name if trial else "?", disagreement=text), not is_fatal


def _serve(seeds: range, device: str, reports: Connection) -> None:
    torch.set_num_threads(1)
    for seed in seeds:
        report, is_sound = attempt(seed, device)
        reports.send(report)
        if not is_sound:
            raise SystemExit(0)


class Worker:
    def __init__(self, seeds: range, device: str) -> None:
        context = multiprocessing.get_context("fork")
        self.reports, theirs = context.Pipe(duplex=False)
        self.remaining, self.last_heard = seeds, time.monotonic()
        self.process = context.Process(target=_serve, args=(seeds, device, theirs), daemon=True)
        self.process.start()
        theirs.close()

    def receive(self) -> Report | None:
        try:
            report: Report = self.reports.recv()
        except EOFError:
            self.process.join()
            return None
        self.remaining, self.last_heard = self.remaining[1:], time.monotonic()
        return report

    def blame_next_call(self, device: str) -> Report:
        seed, self.remaining = self.remaining[0], self.remaining[1:]
        trial = Trial(seed, device)
        hung = time.monotonic() - self.last_heard > PATIENCE_SECONDS
        cause = "hung" if hung else f"died with status {self.process.exitcode}"
        return Report(seed, trial.call.name, disagreement=f"the process {cause}\n{trial}")


def run(seeds: range, device: str, jobs: int, deadline: float) -> Iterator[Report]:
    """Stops early at `deadline`, a `time.monotonic()`, or once too many workers have died."""
    torch.set_num_threads(1)
    workers = [Worker(seeds[job::jobs], device) for job in range(jobs)]
    restarts = 0
    while workers and time.monotonic() < deadline:
        ready = wait([worker.reports for worker in workers], timeout=1)
        for worker in list(workers):
            if worker.reports not in ready:
                if time.monotonic() - worker.last_heard > PATIENCE_SECONDS:
                    worker.process.kill()
            elif report := worker.receive():
                yield report
            else:
                workers.remove(worker)
                if worker.remaining and worker.process.exitcode != 0:
                    yield worker.blame_next_call(device)
                if worker.remaining and restarts < MOST_RESTARTS:
                    restarts += 1
                    workers.append(Worker(worker.remaining, device))
    for worker in workers:
        worker.process.kill()
