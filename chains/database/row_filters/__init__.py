"""Makes a query see only the rows that a role's filters permit.

attributes  finds each `:name` in a filter, and puts a caller's value there
targets     which tables a filter covers, and which views would get round it
policy      checks a role's filters against one version of the schema
rewriting   puts a filtered table's permitted rows wherever a query names it
running     runs it so that no error tells of another row
"""
