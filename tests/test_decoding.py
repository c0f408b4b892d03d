import pytest

from subagents._decoding import decoded, file_text

WESTERN = [
    "name,city\r\nJosé,Zürich\r\n",
    "item;price\ntea;£7\ncake;€3,50\n",
    "It’s 20 °C ± 2, or so…",
    "id,name\n" + "1,abc\n" * 50_000 + "2,Zoë\n",
]


@pytest.mark.parametrize("text", WESTERN, ids=range(len(WESTERN)))
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
def test_a_file_reads_as_it_was_written(text, encoding):
    assert decoded(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("名前,都市\n山田,東京\n佐藤,大阪\n", "cp932"),
        ("姓名,城市\n张三,北京\n李四,上海\n", "gbk"),
        ("이름,도시\n김민수,서울\n이지은,부산\n", "cp949"),
    ],
)
def test_a_spreadsheet_saved_on_an_east_asian_windows(text, encoding):
    assert decoded(text.encode(encoding)) == text


@pytest.mark.parametrize("data", [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", b"a\0b", bytes(range(256))])
def test_other_bytes_are_not_text(data):
    assert decoded(data) is None


def test_padding_goes_and_line_ends_become_one_kind():
    assert file_text(b"a\r\r\nb\rc\r\n\x1a\0\0\0") == "a\nb\nc\n"
    assert file_text(b"") == ""


@pytest.mark.parametrize(
    ("text", "encoding", "stated"),
    [
        ("Łódź", "iso-8859-2", "ISO-8859-2"),
        ("Łódź", "utf-8", "iso-8859-2"),
        ("It’s here", "cp1252", "us-ascii"),
        ("It’s here", "cp1252", "no-such-thing"),
    ],
)
def test_a_stated_encoding_counts_unless_it_is_wrong(text, encoding, stated):
    assert decoded(text.encode(encoding), stated) == text
