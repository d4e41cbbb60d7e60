import random

from moqi.text.clean import clean, clean_output, disarm, reveal
from moqi.text.rows import graphemes, plain, row_width
from moqi.text.wrap import wrap

PARTS = ["word", "a", " ", " ", "中文", "，", "（", "🇨🇳", "❤️", "👨‍👩‍👧", "e\u0301", "한글", "1️⃣"]


def texts(text, cells, **options):
    return [plain(row) for row in wrap([("", text)], cells, **options)]


def test_rows_break_between_words_and_keep_their_styles():
    spans = [("", "one tw"), ("bold", "o three\nfour")]
    assert wrap(spans, 8) == [
        (("", "one tw"), ("bold", "o")),
        (("bold", "three"),),
        (("bold", "four"),),
    ]


def test_chinese_breaks_anywhere_but_before_closing_punctuation():
    assert texts("先备份数据，再迁移", 10) == ["先备份数", "据，再迁移"]


def test_rows_fit_and_no_grapheme_is_split_or_lost():
    rng = random.Random(1)
    for _ in range(1500):
        text, cells = "".join(rng.choices(PARTS, k=25)), rng.randint(2, 30)
        for words in (True, False):
            rows = wrap([("", text)], cells, words=words)
            assert all(row_width(row) <= cells for row in rows)
            kept = [g for row in rows for g in graphemes(plain(row)) if g != " " or not words]
            assert kept == [g for g in graphemes(text) if g != " " or not words]


def test_cleaning_leaves_only_text():
    hostile = "a\x1b]52;c;eA==\x07\x1b[31m\x9b\u202eb\t\ud83e"
    assert (clean(hostile), disarm(hostile)) == ("ab  \ufffd", "ab\t\ufffd")
    assert clean_output("1/3\r3/3\r\nok") == "3/3\nok"
    assert reveal("a\u200b\n") == "a<U+200B>\n"


def test_an_endless_chain_of_joined_emoji_is_not_split_between_styles():
    spans = [(style, "👨\u200d👩\u200d") for style in ("bold", "") * 200]
    rows = wrap(spans, 20)
    assert "".join(map(plain, rows)) == plain(spans)
    assert all(row_width(row) <= 20 for row in rows)
