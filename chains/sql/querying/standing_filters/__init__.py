"""The `filter` of a table in the knowledge file, which holds in a model's query.

parts      splits a filter at its ANDs, and tells when a condition is one of those parts
set_aside  the comment by which a query does without one
reads      finds each read of a filtered table, and the parts that it lacks
rewriting  adds those to the query's own text
telling    says what holds, to a reader who knows no SQL
"""
