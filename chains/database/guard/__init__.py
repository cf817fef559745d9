"""The first wall: admits one read query, over what is visible.

lexing     finds strings and comments as the server does, and holds the parser to that
parsing    admits one query, made only of the nodes and arguments that its engine lists
functions  admits calls by the name as written
from_items resolves each table name to a CTE or a visible table
columns    keeps hidden columns out of reach
editing    renames CTEs in a query's text, and undoes that in what comes back
stars      follows stored columns through *
usage      tells which columns a result depends on
admission  holds a parsed query against a scope, with all of these
"""
