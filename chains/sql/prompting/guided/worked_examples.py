"""Queries and answers of each common shape, about a library that no database here is taken to be.

Every token here slows each later one, so tables are shown only where they change.
"""

from typing import Any, NamedTuple

from chains.text.questions import Language


class Worked(NamedTuple):
    question: str
    sql: str
    tables: tuple[str, ...] = ()
    hint: str = ""


_AUTHORS = "authors(id, name, country, birth_year)"
_BOOKS = "books(id, title, genre, pages, price, author_id)"
_JOINED = "FROM authors JOIN books ON books.author_id = authors.id"

EXAMPLES = [
    Worked(
        "Give the titles and prices of poetry books, from the dearest to the cheapest.",
        "SELECT title, price FROM books WHERE genre = 'Poetry' ORDER BY price DESC",
        (_BOOKS,),
        "books.genre = 'Poetry'",
    ),
    Worked(
        "Find the number of books in each genre.",
        "SELECT genre, COUNT(*) FROM books GROUP BY genre",
    ),
    Worked(
        "How many books cost more than the average?",
        "SELECT COUNT(*) FROM books WHERE price > (SELECT AVG(price) FROM books)",
    ),
    Worked(
        "What are the title and genre of the shortest book?",
        "SELECT title, genre FROM books ORDER BY pages ASC LIMIT 1",
    ),
    Worked(
        "Which authors have no books? List their names.",
        "SELECT name FROM authors WHERE id NOT IN (SELECT author_id FROM books)",
        (_AUTHORS, _BOOKS, "books.author_id = authors.id"),
    ),
    Worked(
        "What is the total number of pages written by authors from Peru?",
        f"SELECT SUM(books.pages) {_JOINED} WHERE authors.country = 'Peru'",
        hint="authors.country = 'Peru'",
    ),
    Worked(
        "Name the authors who wrote at least 3 books.",
        f"SELECT authors.name {_JOINED} GROUP BY authors.id HAVING COUNT(*) >= 3",
    ),
    Worked(
        "Show the id and name of the author with the most books.",
        f"SELECT authors.id, authors.name {_JOINED} GROUP BY authors.id "
        "ORDER BY COUNT(*) DESC LIMIT 1",
    ),
    Worked(
        "How many different countries do the authors come from?",
        "SELECT COUNT(DISTINCT country) FROM authors",
        (_AUTHORS,),
    ),
    Worked(
        "Which country has the most authors?",
        "SELECT country FROM authors GROUP BY country ORDER BY COUNT(*) DESC LIMIT 1",
    ),
    Worked(
        "For each member, give the name and the number of loans.",
        "SELECT members.name, COUNT(*) FROM members JOIN loans ON loans.member_id = members.id "
        "GROUP BY members.id",
        ("members(id, name, age)", "loans(id, member_id, fee)", "loans.member_id = members.id"),
    ),
    Worked(
        "Return the names of the 4 oldest members.",
        "SELECT name FROM members ORDER BY age DESC LIMIT 4",
        ("members(id, name, age)",),
    ),
]

# The question, the result's columns, its number of rows, those shown, and the answer.
_Answer = tuple[str, list[str], int, list[list[Any]], str]
ANSWERS: dict[Language, list[_Answer]] = {
    "en": [
        ("How many authors are there?", ["COUNT(*)"], 1, [[86]], "There are 86 authors."),
        (
            "Which books cost over 50?",
            ["title", "price"],
            14,
            [["Tides", 61], ["Old Roads", 52]],
            "There are 14 such books, among them Tides and Old Roads.",
        ),
        (
            "Which books are not on loan?",
            ["title"],
            3,
            [["Salt"], ["Night Train"], ["红楼"]],
            "They are Salt, Night Train and 红楼.",
        ),
        (
            "Which genre has the most books?",
            ["genre"],
            1,
            [["Poetry"]],
            "Poetry has the most books.",
        ),
    ],
    "zh": [
        ("一共有多少作者？", ["COUNT(*)"], 1, [[86]], "一共有 86 位作者。"),
        (
            "哪些书的价格超过50？",
            ["title", "price"],
            14,
            [["潮汐", 61], ["古道", 52]],
            "共有 14 本，包括潮汐和古道。",
        ),
    ],
}
