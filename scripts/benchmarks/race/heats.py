"""The work, in heats that each start from an empty home, and the figures that they yield."""

from collections.abc import Iterator
from statistics import median, quantiles

from scripts.benchmarks.race.noise import noisy_log
from scripts.benchmarks.race.runner import TOKEN, Runner, Unfinished
from tests.support.model_server import Reply

FIGURES = {
    "start_ms": "spawn until a typed key shows",
    "answer_ms": "spawn until the first reply shows",
    "key_ms": "key to screen, median",
    "idle_cpu_pct": "CPU while idle",
    "memory_mb": "memory (PSS) after one turn",
    "stream_cpu_s": "CPU for a 12 kB reply at 400 events/s",
    "stream_kb": "terminal output for that reply",
    "stream_lag_ms": "a streamed word sent until it shows, median",
    "stream_key_ms": "key to screen while a reply streams, p90",
    "burst_ms": "a 100 kB reply sent at once, until its end shows",
    "long_key_ms": "key to screen after 1 MB of replies, median",
    "long_memory_mb": "memory (PSS) after 1 MB of replies",
    "resume_ms": "spawn until that session's last reply shows",
    "prompt_kb": "the first request: system prompt and tools",
    "step_ms": "a shell call sent until its result is back, median",
    "boxed_step_ms": "the same in the sandbox, in a repository of 5,000 files",
    "noise_kb": "what a noisy build and test run adds to the next request",
    "noise_lost": "of the three errors in that run, how many the model never saw",
}
RATE = 400  # events a second
IDLE = 5  # seconds

Figures = Iterator[tuple[str, float]]


def start(runner: Runner) -> Figures:
    """The first of the runs fills the caches, and does not count."""
    starts, answers = [], []
    for _ in range(6):
        with runner.spawned() as driver:
            starts.append(runner.ready() - driver.spawned)
            answers.append(runner.turn(Reply("Hello. ", delta=TOKEN)) - driver.spawned)
            runner.settle()
    yield "start_ms", median(starts[1:]) * 1000
    yield "answer_ms", median(answers[1:]) * 1000


def rest(runner: Runner) -> Figures:
    with runner.warmed() as driver:
        yield "key_ms", median(runner.key_delays_ms(30))
        runner.settle()
        before = driver.cpu_seconds()
        driver.pause(IDLE)
        yield "idle_cpu_pct", (driver.cpu_seconds() - before) / IDLE * 100
        yield "memory_mb", driver.memory_mb()


def stream(runner: Runner) -> Figures:
    with runner.warmed() as driver:
        cpu, written = driver.cpu_seconds(), len(driver.output)
        runner.turn(Reply(runner.prose(12_000), delta=TOKEN, rate=RATE))
        runner.settle()
        yield "stream_cpu_s", driver.cpu_seconds() - cpu
        yield "stream_kb", (len(driver.output) - written) / 1000
        yield "stream_lag_ms", median(_lags(runner)) * 1000
        runner.settle()
        since = len(driver.output)
        end = runner.ask(Reply(runner.prose(10_000), delta=TOKEN, rate=RATE))
        driver.pause(1)
        yield "stream_key_ms", quantiles(runner.key_delays_ms(40), n=10)[-1]
        runner.wait_for(end, since)


def burst(runner: Runner) -> Figures:
    with runner.warmed():
        reply = Reply(runner.prose(100_000), delta=16)
        yield "burst_ms", (runner.turn(reply) - reply.sent_at) * 1000


def long(runner: Runner) -> Figures:
    with runner.warmed() as driver:
        for _ in range(50):
            runner.turn(Reply(runner.prose(20_000), delta=2000))
            runner.settle()
        if len(runner.model.request) < 900_000:
            raise Unfinished("the conversation was not sent back whole")
        yield "long_key_ms", median(runner.key_delays_ms(30))
        yield "long_memory_mb", driver.memory_mb()
    with runner.spawned(*runner.launch.resume) as driver:
        yield "resume_ms", (runner.wait_for(runner.last_mark, 0) - driver.spawned) * 1000


def agent(runner: Runner) -> Figures:
    model, (log, clues) = runner.model, noisy_log(runner.rng)
    _fill_repository(runner, log)
    with runner.warmed(*runner.launch.unasked):
        yield "prompt_kb", len(model.request) / 1000
        yield "step_ms", _step_ms(runner)
        before = len(model.request)
        _run_commands(runner, ["sh build.sh"])
        yield "noise_kb", (len(model.request) - before) / 1000
        yield "noise_lost", sum(clue.encode() not in model.request for clue in clues)
    if runner.launch.sandboxed:
        with runner.warmed(*runner.launch.sandboxed):
            yield "boxed_step_ms", _step_ms(runner)


HEATS = {heat.__name__: heat for heat in (start, rest, stream, burst, long, agent)}
SHAPED = ("stream", "burst", "long")  # the heats whose replies have a shape


def _lags(runner: Runner) -> list[float]:
    """Seconds from when each of some marks in a stream is due to be sent, until it shows."""
    marks = [next(runner.marks) for _ in range(20)]
    fillers = {mark: "some more words " * runner.rng.randint(8, 16) for mark in marks}
    text = "".join(f"{filler}{mark} {filler}\n\n" for mark, filler in fillers.items())
    reply, since = Reply(text, delta=TOKEN, rate=RATE), len(runner.driver.output)
    end = runner.ask(reply)
    shown = {mark: runner.wait_for(mark, since) for mark in marks}
    runner.wait_for(end, since)
    return [
        moment - reply.sent_at - (text.index(mark) // TOKEN + 1) / RATE
        for mark, moment in shown.items()
    ]


def _fill_repository(runner: Runner, log: str) -> None:
    for index in range(5000):
        path = runner.work / f"pkg{index % 100}" / f"module{index}.py"
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"value = {index}\n" * 50)
    (runner.work / "build.out").write_text(log)
    runner.git("add", "-A")
    runner.git("commit", "-qm", "first")
    (runner.work / "build.sh").write_text("cat build.out; exit 1\n")


def _run_commands(runner: Runner, commands: list[str]) -> list[float]:
    runner.model.commands = commands
    runner.turn(Reply("Done. ", delta=TOKEN))
    return runner.model.take_step_times()


def _step_ms(runner: Runner) -> float:
    """Every other command changes a file, so that whatever tracks changes has work to do."""
    numbers = [runner.rng.randrange(10**9) for _ in range(30)]
    commands = [
        f"printf %s%s word {number}" + (" | tee -a log.txt" if index % 2 else "")
        for index, number in enumerate(numbers)
    ]
    times = _run_commands(runner, commands)
    if not all(f"word{number}".encode() in runner.model.request for number in numbers):
        raise Unfinished("a command's output did not come back")
    return median(times) * 1000
