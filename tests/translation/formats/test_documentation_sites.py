"""What documentation sites add to Markdown."""

import pytest

from tests.support.formats import echo, translated


@pytest.mark.parametrize(
    "formula",
    [
        *(r"$100\%$", r"$2\pi r$", "$a_b * c_d * e$", r"$\{x\}$", r"\(a_b\)", r"\[x^2\]"),
        *("$$a\\\\b$$", "\n$$\n- a\n\nb\n$$\n", "\n\\begin{align}\na &= b\n\\end{align}\n"),
    ],
)
def test_maths_is_kept_byte_for_byte(formula):
    source = f"Fill to {formula} of $2\\pi r$.".replace(" \n", "\n").replace("\n ", "\n")
    expected = source.replace("Fill to", "FILL TO").replace("of $", "OF $")
    assert translated("a.md", source) == expected


@pytest.mark.parametrize(
    "expected",
    [
        "!!! note\n\n    SAVE IT FIRST.\n",
        '??? tip "A TITLE"\n    ONE\n\n    - TWO\n\n    ```\n    code\n    ```\n\nTHREE\n',
        '=== "LINUX"\n\n    !!! warning\n\n        CAREFUL\n\n            code\n',
        "```{note}\n:class: wide\nONE\n```\n",
        "ONE[^1]\n\n[^1]: TWO\n\n    THREE\n",
        ":::tip[A TITLE]\nONE\n:::\n",
        "import x from 'y'\n\nPRESS ++ctrl+c++ NOW\n",
    ],
)
def test_the_body_of_a_block_is_translated(expected):
    assert translated("a.md", expected.lower()) == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (
            "# Getting started\n\nSee [the start](#getting-started).",
            '# <a id="getting-started"></a>GETTING STARTED!\n\nSEE [THE START](#getting-started).!',
        ),
        ("# Use\n# Use\n[a](#use-1)", '# USE!\n# <a id="use-1"></a>USE!\n[A](#use-1)!'),
        (
            "安装\n==\n\n[a](#%E5%AE%89%E8%A3%85)",
            '<a id="安装"></a>安装!\n==\n\n[A](#%E5%AE%89%E8%A3%85)!',
        ),
        ("# Use {#use}\n[a](#use)", "# USE! {#use}\n[A](#use)!"),
    ],
)
def test_a_link_still_reaches_its_heading(source, expected):
    assert translated("a.md", source, reply=lambda text: f"{text.upper()}!") == expected
    assert translated("a.md", source, reply=echo) == source
