import array
import random

import pytest

from moqi.voice.sound import BYTES_PER_SECOND, Cutter
from moqi.voice.whisper import audio_context
from scripts.benchmarks.voice import SENTENCES
from tests.support.speech import in_a_room, noise, say, silence, trimmed


def pieces(audio):
    cutter = Cutter()
    return [phrase.audio for phrase in cutter.feed(audio) + cutter.finish()]


def scaled(audio, gain):
    return array.array("h", (int(sample * gain) for sample in array.array("h", audio))).tobytes()


@pytest.mark.parametrize("colour", ["white", "pink", "brown"])
@pytest.mark.parametrize("volume", [0.002, 0.05, 0.6])
def test_steady_noise_is_not_speech(colour, volume):
    assert pieces(silence(0.5) + noise(30, colour, volume)) == []


def test_silence_and_key_clicks_are_not_speech():
    clicks = (silence(0.2) + noise(0.03, "white", 0.5)) * 8
    assert pieces(b"") == pieces(b"\1") == pieces(silence(2)) == pieces(in_a_room(clicks)) == []


@pytest.mark.parametrize(("gain", "hiss"), [(1, 0), (1, 60), (1, 1200), (0.03, 4)])
@pytest.mark.parametrize("text", ["No.", "Please explain how this function works."])
def test_speech_is_kept_from_first_sound_to_last_and_long_silence_is_not(text, gain, hiss):
    spoken = scaled(trimmed(say(text)), gain)
    before = silence(3)
    audio = in_a_room(before + spoken + silence(3), hiss)
    piece = b"".join(pieces(audio))
    assert audio[len(before) : len(before) + len(spoken)] in piece
    assert len(piece) < len(spoken) + 1.3 * BYTES_PER_SECOND


def test_a_long_take_is_cut_only_at_pauses_however_it_arrives():
    chance = random.Random(1)
    audio, sentences = b"", []
    for text in (texts := SENTENCES[:16]):
        sentences.append(slice(len(audio), len(audio) + len(trimmed(say(text)))))
        audio += say(text) + silence(chance.choice((0.15, 0.4, 2)))
    audio = in_a_room(audio)
    cutter, early, at = Cutter(), [], 0
    while at < len(audio):
        early += cutter.feed(audio[at : (at := at + chance.randrange(1, 5000))])
    everything = [phrase.audio for phrase in early + cutter.finish()]
    assert everything == pieces(audio) and len(early) >= len(texts)
    for text, sentence in zip(texts, sentences, strict=True):
        within = [b"".join(everything)] if "," in text else everything
        assert any(audio[sentence] in piece for piece in within)


def test_a_phrase_after_a_long_pause_is_apart():
    word = trimmed(say("Hello."))
    audio = in_a_room(silence(0.3) + word + silence(0.25) + word + silence(0.6) + word)
    cutter = Cutter()
    assert [phrase.apart for phrase in cutter.feed(audio) + cutter.finish()][1:] == [False, True]


def test_speech_with_no_pause_is_cut_in_time_and_loses_nothing():
    audio = say("one more word and then " * 55, speed=220)[: 61 * BYTES_PER_SECOND]
    cut = pieces(audio)
    assert len(cut) >= 3 and max(map(len, cut)) < 28 * BYTES_PER_SECOND
    assert audio.startswith(b"".join(cut)) and len(audio) - len(b"".join(cut)) < 640


def test_the_audio_context_covers_the_piece_and_leaves_whisper_nothing_to_pad():
    for tenths in range(1, 280):
        context = audio_context(tenths / 10)
        assert max(512, tenths * 5 + 50) <= context <= 1500
        assert context % 256 == 0 or context == 1500


def test_the_meter_follows_the_voice():
    cutter = Cutter()
    assert cutter.loudness(4) == [0] * 4
    cutter.feed(silence(0.2) + noise(0.1, "white", 0.03) + noise(0.1, "white", 0.9))
    silent, _, soft, loud = cutter.loudness(4)
    assert silent == 0 < soft < loud <= 1
