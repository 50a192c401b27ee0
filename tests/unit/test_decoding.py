import pytest

from bot.decoding import decode, read_text
from bot.errors import Problem
from bot.repository.clones.edits import encode_like_original, replace_text

CODE = "import os\n\ndef total(order):\n    return sum(line.price for line in order)\n"
COMMENTS = {
    "shift_jis": "注文の合計を計算する",
    "euc_jp": "注文の合計を計算する",
    "cp1251": "Считаем сумму заказа",
    "koi8-r": "Считаем сумму заказа",
    "cp1250": "Spočítá celkovou částku",
    "cp1252": "“Größe” – © José",
    "latin-1": "price £5",
    "gbk": "计算订单的总额",
    "euc_kr": "주문 합계를 계산한다",
    "utf-8": "perché è così",
    "utf-8-sig": "perché è così",
}


@pytest.mark.parametrize("codec", COMMENTS)
def test_a_source_file_reads_as_written_and_an_edit_keeps_its_encoding(codec):
    text = f"# {COMMENTS[codec]}\n{CODE}"
    assert decode(text.encode(codec)) == text
    assert replace_text("a.py", text.encode(codec), "import os", "import re") == text.replace(" os", " re").encode(
        codec
    )


@pytest.mark.parametrize("codec", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_an_edit_keeps_the_byte_order_and_its_mark(codec):
    assert replace_text("a.txt", "\ufeffone é".encode(codec), "one", "two") == "\ufefftwo é".encode(codec)


def test_plain_ascii_counts_as_utf_8():
    assert replace_text("a.py", b"name = 1\n", "1", "'名前'") == "name = '名前'\n".encode()


def test_a_letter_far_into_a_file_is_seen():
    text = CODE * 5000 + "# café\n"
    assert decode(text.encode()) == decode(text.encode("cp1252")) == text


def test_a_log_in_colour_is_text():
    log = "\x1b[32m✓\x1b[0m passed\n" * 3
    assert decode(log.encode()) == log


def test_text_that_the_encoding_cannot_hold():
    before = f"# {COMMENTS['cp1251']}\n{CODE}".encode("cp1251")
    with pytest.raises(Problem, match="stored as cp1251"):
        replace_text("a.py", before, "import os", "# 名前")
    assert encode_like_original("a.py", before, "# 名前") == "# 名前".encode()


def test_a_binary_settings_file_is_refused(tmp_path):
    (tmp_path / "file").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0")
    with pytest.raises(OSError, match="not a text file"):
        read_text(tmp_path / "file")
