import pytest

from tests.workers.files.samples import mp4, pdf
from unfurld.workers.extract.data_types import Document
from unfurld.workers.files import file_name, read_file

XMP = """<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/">
<dc:title><rdf:Alt><rdf:li xml:lang="x-default">Marées</rdf:li></rdf:Alt></dc:title>
<dc:creator><rdf:Seq><rdf:li>Ann Lee</rdf:li></rdf:Seq></dc:creator>
</rdf:Description></rdf:RDF></x:xmpmeta>"""


def card_of(form, body, content_type=""):
    return read_file(
        form, Document("https://example.test/a/Tides?x=1&y=2", content_type, body)
    ).card


@pytest.mark.parametrize(
    "body",
    [
        pdf(Title="Marées", Author="Ann Lee"),
        pdf(password="", Title="Marées", Author="Ann Lee"),
        pdf(password="", algorithm="AES-256", Title="Marées", Author="Ann Lee"),
        pdf(xmp=XMP),
    ],
    ids=["info", "only editing locked", "locked with AES", "xmp"],
)
def test_a_pdf_gives_its_title_and_author(body):
    card = card_of("pdf", body)

    assert (card.title, card.authors[0].name, card.rules["title"]) == ("Marées", "Ann Lee", "pdf")


@pytest.mark.parametrize(
    "body",
    [
        pdf(),
        pdf(Title="Microsoft Word - draft3.docx", Author="Administrator"),
        pdf(password="secret", Title="Hidden"),
        pdf(Title="Cut")[:40],
        b"",
    ],
    ids=["untitled", "placeholders", "locked", "cut short", "too large to fetch"],
)
def test_a_pdf_that_names_nothing_is_titled_by_its_file(body):
    card = card_of("pdf", body)

    assert (card.title, card.authors, card.rules) == ("Tides", [], {"title": "file name"})


@pytest.mark.parametrize(
    ("body", "size"),
    [(mp4(), (1920, 1080)), (mp4(sideways=True), (1080, 1920)), (mp4()[:-9], (800, 450))],
)
def test_a_video_gets_a_player_of_its_own_shape_if_its_start_tells(body, size):
    embed = card_of("video", body).embed

    assert (embed.type, embed.width, embed.height) == ("video", *size)
    assert embed.html.startswith(
        '<video class="embedly-embed" src="https://example.test/a/Tides?x=1&amp;y=2"'
    )


def test_audio_gets_a_player():
    embed = card_of("audio", b"ID3").embed

    assert (embed.type, embed.html[:6]) == ("rich", "<audio")


@pytest.mark.parametrize(
    ("encoding", "content_type"),
    [("utf-8", ""), ("utf-16", "text/plain"), ("cp1251", "text/plain; charset=windows-1251")],
)
@pytest.mark.parametrize("shift", ["", "a"])
def test_text_is_described_by_its_first_whole_words(encoding, content_type, shift):
    body = (shift + "\n" + "паром\r\n" * 500).encode(encoding)

    assert set(card_of("text", body, content_type).description.split()) - {shift} == {"паром"}


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("https://example.test/a/caf%C3%A9%20menu.pdf?from=/x", "café menu.pdf"),
        ("https://example.test/a/b%00%0A/", "b"),
        ("https://example.test/?a/b", None),
    ],
)
def test_a_file_name_is_the_last_part_of_the_path(url, name):
    assert file_name(url) == name


BODY = "/F 10 Tf 0 -40 Td (The harbour office asked for this study in the spring.) Tj"
TITLE = "/F 20 Tf (Cable tension) Tj 0 -24 Td (in small ferries) Tj"


@pytest.mark.parametrize(
    ("options", "title"),
    [
        ({"outline": [["Cable tension", "1 Method"]]}, "Cable tension"),
        ({"outline": [["1 Introduction", "1.1 Aims"]]}, None),
        ({"outline": [["Ferries", "Aims"], ["Cables"]]}, None),
        ({"text": f"{TITLE} {BODY}"}, "Cable tension in small ferries"),
        ({"text": f"/F 40 Tf (T) Tj 0 -50 Td {TITLE} {BODY}"}, "Cable tension in small ferries"),
        ({"text": f"{BODY} /F 30 Tf 0 1 -1 0 20 300 Tm (Draft, do not copy) Tj"}, None),
        ({"text": f"{BODY} {BODY}"}, None),
        ({"text": f"{TITLE} {BODY}", "Title": "Ferry study"}, "Ferry study"),
        ({"Title": "Présentation PowerPoint"}, None),
        ({"Title": "Presentación de PowerPoint"}, None),
        ({"Title": "PowerPoint プレゼンテーション"}, None),
        ({"Title": "Folie 1"}, None),
        ({"Title": "(anonymous)"}, None),
        ({"Title": "example.test:81/doc"}, None),
        ({"Title": "Life with Character.AI"}, "Life with Character.AI"),
        ({"Title": "Unbenanntes Dokument"}, None),
        ({"Title": "Presentation skills"}, "Presentation skills"),
    ],
)
def test_a_pdf_without_a_real_title_takes_one_from_its_content(options, title):
    assert card_of("pdf", pdf(**options)).title == (title or card_of("pdf", pdf()).title)
