import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unfurld.errors import OperatorError
from unfurld.ops.bulk.url_list import decoded_lines, read_urls

A, B, COMMAS = "https://a.test/1", "https://b.test/é?x=1;y=2", "https://maps.test/@1.5,2.5,9z"
FIREFOX_BOOKMARKS = f"""<!DOCTYPE NETSCAPE-Bookmark-file-1>
<DL><p>
    <DT><H3>Tides</H3>
    <DT><A HREF="{A}?a=1&copy=2" ICON_URI="https://a.test/favicon.ico">One</A>
    <DT><A HREF="{B}" ADD_DATE="1">Two</A>
</DL>"""
POCKET_EXPORT = f"""<!DOCTYPE html>
<h1>Unread</h1>
<ul><li><a href="{A}?a=1&amp;b=2" tags="a,b">One</a></li><li><a href="{B}">{B}</a></li></ul>"""


def read(content, column=None, warn=lambda _: None):
    data = content.encode() if isinstance(content, str) else content
    return list(read_urls(decoded_lines(io.BufferedReader(io.BytesIO(data))), column, warn))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_any_encoding_and_line_ending(encoding, newline):
    assert read(newline.join(["URL", A, "", f" {B}\t"]).encode(encoding)) == [A, B]


@pytest.mark.parametrize(
    ("content", "column", "expected"),
    [
        ("", None, []),
        ("url\n", None, []),
        (f"# My list, 2024\n{A}\n#{B}\n\ufeff{B}\n", None, [A, B]),
        (f"{COMMAS}\n{A}\n", None, [COMMAS, A]),
        (f"{COMMAS}\n", None, [COMMAS]),
        (f"url\n{COMMAS}\n{COMMAS}\n", None, [COMMAS, COMMAS]),
        (f'"{COMMAS}"\n"{A}"\n', None, [COMMAS, A]),
        (f"a.test/1\nnot a URL\nurl\n{A}", None, ["a.test/1", "not a URL", "url", A]),
        (f"ftp://a.test/\n{A}", None, ["ftp://a.test/", A]),
        ("nothing\nuseful\n", None, ["nothing", "useful"]),
        (f'Title,URL\n"One, and\n""two""",{A}\n,\nNone,\nShort\nB,{B}', None, [A, "", "", B]),
        (f"Export of 2024;;\n\nid;Link;note\n1;{A};a, b, c, d\n", None, [A]),
        (f"sep=,\nimage,url\n{A},{B}\n", None, [B]),
        (f"#,title,url\n1,One,{A}\n", None, [A]),
        (f"Adresse,Titel\n{A},Eins\n{B},Zwei\n", None, [A, B]),
        (f"{A}\tOne, two, three\n{B}\tFour\n", None, [A, B]),
        (f"{A},Tide tables\n{B},Two\n", None, [A, B]),
        (f"1,Node.js,{A}\n2,Two,{B}\n", None, [A, B]),
        (f"page,image\n{A},{B}\n", " Image", [B]),
        (f"page,image\n{A},{B}\n", "2", [B]),
        (f"{A},1\n{B},2\n", "1", [A, B]),
        (f"title,url\nCaf\xe9,{A}\n".encode("cp1252"), None, [A]),
        (f'title\turl\n"Big" news\t{A}\nTwo\t{B}\n', None, [A, B]),
        (f'{A} | One\n{B} | "Two" words | Site\n{A} | Three', None, [A, B, A]),
        (FIREFOX_BOOKMARKS, None, [f"{A}?a=1&copy=2", B]),
        (POCKET_EXPORT, None, [f"{A}?a=1&b=2", B]),
        (f"text,url\n{'long ' * 50_000},{A}\n", None, [A]),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_a_list_is_read_as_it_was_meant(content, column, expected):
    assert read(content, column) == expected


@pytest.mark.parametrize(
    ("content", "column", "message"),
    [
        (f"page,image\n{A},{A}\n", None, "Line 2 .* --column"),
        (f"{A},1\n{A},2\n", None, "may be a table"),
        (f"page,image\n{A},{B}\n", "link", "no column called 'link'"),
        (f"page,image\n{A},{B}\n", "3", "columns 1 to 2"),
        (f"{A}\n{B}\n".encode("cp1252"), None, "Line 2 .* UTF-8"),
        (f'url,title\n{A},"One\n{B},Two\n', None, "Line 2 .* not valid CSV"),
        (f'["{A}",\n"{B}"]', None, "is JSON or XML"),
        (f'<?xml version="1.0"?>\n<urlset><url><loc>{A}</loc></url></urlset>', None, "JSON or XML"),
        (b"PK\x03\x04\x14\0\x06\0", None, "not UTF-8 text"),
    ],
)
def test_an_ambiguous_or_unreadable_list_is_explained(content, column, message):
    with pytest.raises(OperatorError, match=message):
        read(content, column)


def test_a_line_that_is_taken_for_a_header_is_reported():
    warnings = []

    assert read(f"\nMy bookmarks\n{A}\n", warn=warnings.append) == [A]
    assert warnings == ["Line 2 of the list has no URL, and is taken for a header"]


@settings(max_examples=50)
@given(
    st.lists(st.tuples(st.text(' ,;"\t\n#ab'), st.sampled_from([A, B, COMMAS]))),
    st.sampled_from(",;\t"),
)
def test_whatever_a_csv_writer_wrote_is_read_back(rows, delimiter):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows([("note", "url"), *rows])

    assert read(file.getvalue()) == [url for _, url in rows]
