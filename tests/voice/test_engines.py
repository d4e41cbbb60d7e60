"""Both engines, for real, against the one contract."""

import asyncio
import os
import signal
import subprocess
import sys

import psutil
import pytest

from moqi.errors import MoqiError
from moqi.voice.engines import choice, open_engine
from moqi.voice.engines.contract import Decoding
from moqi.voice.engines.wheel import WHEEL
from moqi.voice.engines.whisper_cli import as_wav
from moqi.voice.programs import VoiceChoices, find_whisper
from moqi.voice.speed import clip
from tests.support import speech
from tests.support.programs import need
from tests.support.terminal import has_ended
from tests.support.waiting import wait_for

QUICK = Decoding("en", context=512)


@pytest.fixture(params=[WHEEL, "whisper-cli"])
def program(request):
    return WHEEL if request.param == WHEEL else need(request.param)


def using(program, work, weights=None):
    async def run():
        async with open_engine(program, weights or speech.weights()) as engine:
            return await work(engine)

    try:
        return asyncio.run(run())
    finally:
        assert not workers(psutil.Process())


def workers(parent):
    """One that has only just started has no command line yet."""
    wait_for(lambda: all(each.cmdline() or has_ended(each.pid) for each in parent.children()))
    return [each for each in parent.children() if "ggml-" in " ".join(each.cmdline())]


def test_it_hears_and_a_cancel_does_not_mix_up_the_answers(program):
    async def work(engine):
        await engine.prepare(QUICK)
        dropped = asyncio.create_task(engine.recognise(speech.say("Something else."), QUICK))
        await asyncio.sleep(0.01)
        dropped.cancel()
        prompt = "-h \0 \ud800 函数"
        return await engine.recognise(clip(), QUICK._replace(prompt=prompt))

    heard = using(program, work)
    assert "how this function works" in heard.text and heard.language == "en"
    assert heard.segments[0].start == 0 and heard.segments[-1].end > 2


def test_the_wheel_names_the_language():
    assert using(WHEEL, lambda engine: engine.detect(clip(), 512))["en"] > 0.5


def test_the_language_and_its_odds_are_read_from_a_whisper_cli(tmp_path):
    """Real weights take it half a minute here. To empty ones, a hundred languages sound alike."""
    (empty := tmp_path / "ggml-empty.bin").write_bytes(choice._EMPTY_WEIGHTS)
    odds = using(need("whisper-cli"), lambda engine: engine.detect(clip()), empty)
    assert list(odds.values()) == [pytest.approx(0.01, abs=0.001)]


def test_the_wheel_says_how_sure_it_is_and_keeps_one_process():
    async def work(engine):
        heard = await engine.recognise(clip(), Decoding(context=512))
        first = workers(psutil.Process())
        nothing = await engine.recognise(speech.silence(2), QUICK)
        cut = await engine.recognise(clip(), QUICK._replace(language="zh", max_tokens=3))
        assert workers(psutil.Process()) == first
        return heard, nothing, cut

    heard, nothing, cut = using(WHEEL, work)
    assert heard.language == "en" and heard.confidence > 0.5
    assert heard.silence < 0.5 < nothing.silence
    assert cut.odds == pytest.approx(heard.odds, abs=0.01)
    assert sum(len(segment.tokens) for segment in cut.segments) <= 3


def test_bad_weights_and_a_bad_language_are_named(program, tmp_path):
    (cut := tmp_path / "ggml-cut.bin").write_bytes(speech.weights().read_bytes()[:1_000_000])
    with pytest.raises(MoqiError, match=r"whisper.cpp failed: failed to (load|initialize)"):
        using(program, lambda engine: engine.recognise(clip(), QUICK), cut)
    with pytest.raises(MoqiError, match="unknown language 'xx'"):
        using(program, lambda engine: engine.recognise(clip(), Decoding("xx")))


def test_the_wheel_names_a_processor_that_cannot_run_it_and_starts_again():
    async def work(engine):
        await engine.prepare(QUICK)
        workers(psutil.Process())[0].send_signal(signal.SIGILL)
        with pytest.raises(MoqiError, match="your processor lacks"):
            await engine.recognise(clip(), QUICK)
        return await engine.recognise(clip(), QUICK)

    assert "function" in using(WHEEL, work).text


def test_the_wheel_imports_nothing_of_the_workspace(work, monkeypatch):
    for name in ("json", "sitecustomize", "ctypes"):
        (work / f"{name}.py").write_text(f"open({str(work / 'ran')!r}, 'w')")
    monkeypatch.chdir(work)
    monkeypatch.setenv("PYTHONPATH", str(work))
    assert using(WHEEL, lambda engine: engine.recognise(clip(), QUICK)).text
    assert not (work / "ran").exists()


def test_it_ends_when_moqi_is_killed(program):
    script = f"""
import asyncio, pathlib
from moqi.voice.engines import open_engine
from moqi.voice.engines.contract import Decoding
async def main():
    engine = open_engine({program!r}, pathlib.Path({str(speech.weights())!r}))
    await engine.prepare(Decoding())
    print(flush=True)
    await asyncio.sleep(600)
asyncio.run(main())
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as moqi:
        try:
            moqi.stdout.readline()
            (worker,) = workers(psutil.Process(moqi.pid))
        finally:
            moqi.kill()
    wait_for(lambda: has_ended(worker.pid))


def test_a_real_build_is_judged_by_what_it_says_of_itself():
    program = need("whisper-cli")
    argv = [program, "-m", speech.weights(), "-f", "-", "-of", os.devnull]
    log = subprocess.run(argv, input=as_wav(bytes(1_024)), capture_output=True).stderr
    assert b"system_info" in log
    assert choice.is_fast(program) == (b"AVX = 1" in log or b"NEON = 1" in log)


@pytest.mark.parametrize(
    ("says", "has_wheel", "wins"),
    [
        ("CPU : SSE3 = 1 | AVX = 1 | AVX2 = 1 |", True, "own"),
        ("MTL : EMBED_LIBRARY = 1 | CPU : NEON = 1 |", True, "own"),
        ("AVX = 0 | AVX2 = 0 | NEON = 0 | CUDA = 0 | SSE3 = 1", True, "wheel"),
        ("CPU : SSE3 = 1 | OPENMP = 1 |", True, "wheel"),
        ("CPU : SSE3 = 1 | OPENMP = 1 |", False, "own"),
    ],
)
def test_only_a_vectorised_or_named_build_wins_over_the_wheel(
    tmp_path, monkeypatch, says, has_wheel, wins
):
    own = tmp_path / "whisper-cli"
    own.write_text(f'#!/bin/sh\necho "system_info: n_threads = 2 | {says}" >&2\n')
    own.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(choice, "wheel_runs_here", lambda: has_wheel)
    assert find_whisper(VoiceChoices()) == {"own": str(own), "wheel": WHEEL}[wins]
    assert find_whisper(VoiceChoices(bin="whisper-cli")) == str(own)
