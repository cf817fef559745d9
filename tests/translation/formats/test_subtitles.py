import pytest

from chains.errors import InputError
from tests.support.formats import passages, translated
from tests.support.refusals import refused

CUE = "WEBVTT\n\n00:01.000 --> 00:02.000\n"
FILM = """WEBVTT - A film
Kind: captions
Language: {language}

STYLE
::cue(v[voice="Ann"]) {{ color: red }}

NOTE check the timing
of this scene

opening scene
00:01.000 --> 00:04.000 align:start line:0
<v Ann>{}
<v.loud Bob Lee>{}</v>

NOTE another note

2
00:00:05.000 --> 00:00:09.000
<c.yellow>{}</c> &amp; <00:00:06.000>{}
"""
WORDS = ("Good morning", "Who is there?", "Fish", "chips")


@pytest.mark.parametrize("name", ["a.vtt", "a.srt"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_only_the_words_of_webvtt_change(name, line_end):
    source = FILM.format(*WORDS, language="en").replace("\n", line_end)
    expected = FILM.format(*map(str.upper, WORDS), language="fr").replace("\n", line_end)
    assert translated(name, source) == expected


def test_a_cue_says_where_it_is():
    found = passages("a.vtt", FILM.format(*WORDS, language="en"))
    assert found[-1].where == "Cue 2, at 00:00:05.000"


def test_youtubes_cue_opens_with_a_space():
    assert translated("a.vtt", f"{CUE} \nso<00:00:01.500><c> now</c>\n") == (
        f"{CUE} \nSO<00:00:01.500><c> NOW</c>\n"
    )


def test_a_reply_cannot_add_a_tag_or_a_cue():
    reply = "R&D <b>\n\n00:05.000 --> 00:06.000"
    expected = "R&amp;D &lt;b> 00:05.000 --&gt; 00:06.000"
    assert translated("a.vtt", f"{CUE}a\n", reply=reply) == f"{CUE}{expected}\n"


def test_what_is_not_webvtt_is_refused():
    with refused(InputError, "formats.not_vtt"):
        translated("a.vtt", "Dear Ann,")
