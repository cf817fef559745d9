"""English that table search knows beyond the schema. Anything particular goes in a glossary."""

from chains.text.words import terms

# These say what to do with the data, not where it is; yet a column may be called `total`.
OPERATION_TERMS = frozenset(
    terms(
        """list show find return display get count number total average maximum minimum max min sum
        most least highest lowest largest smallest greatest fewest top sort descending ascending
        alphabetical different distinct unique more less greater larger higher lower above below
        one two three only corresponding information"""
    )
)

ASKING_TERMS = frozenset(
    terms("provide retrieve calculate include including associated along respective")
)

# One group a line: words that people and schemas use for the same thing.
_SYNONYM_GROUPS = """
    customer client buyer cust
    employee staff worker personnel emp
    supplier vendor seller
    product item goods merchandise sku
    shop store outlet
    company firm business enterprise corporation
    organization organisation org institution
    manufacturer maker producer
    department dept division
    person people individual
    user member account
    student pupil
    teacher instructor professor faculty
    doctor physician
    author style
    country nation
    city town
    state province
    address addr
    car vehicle automobile auto
    movie film
    song track
    price cost fee charge
    salary wage pay earnings
    revenue income sales turnover
    order purchase
    invoice bill
    stock inventory
    quantity qty
    amount amt
    number num
    average avg
    percent percentage pct
    category type kind
    description desc
    phone telephone mobile tel
    gender sex male female
    birth born birthday dob
    message msg
    transaction txn
    document doc
    picture photo image
"""

SYNONYMS = {
    term: tuple(other for other in group if other != term)
    for group in map(terms, _SYNONYM_GROUPS.splitlines())
    for term in group
}

# Parts of names that a list of English words lacks.
NAME_WORDS = frozenset(
    """addr admin app attr auth biz cfg cnt config cust db dict dim dt ext img msg num param pic
    pwd qty ref rel seq sku src sys tbl tmp txn usr uuid""".split()  # noqa: SIM905
)
