"""Translates a file as the chain does, with a function in the place of the model."""

from chains.translation.document.passage import Passage
from chains.translation.formats import open_file


def opened(name, content, language="fr", budget=1800):
    data = content if isinstance(content, bytes) else content.encode()
    return open_file(name, data, budget, language)


def passages(name, content, language="fr"):
    return [part for part in opened(name, content, language).parts if isinstance(part, Passage)]


def translated(name, content, language="fr", reply=str.upper, budget=1800):
    """`reply` is a function of a passage's source, or the reply to every passage."""
    file = opened(name, content, language, budget)
    function = reply if callable(reply) else lambda _: reply
    pieces = [p if isinstance(p, str) else p.write(function(p.source)) for p in file.parts]
    return file.write(pieces).decode()


def echo(source):
    return source
