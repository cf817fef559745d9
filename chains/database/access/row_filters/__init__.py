"""Makes a query see only the rows that a role's filters permit.

attributes   finds each `:name` in a filter, and puts a caller's value there
reading      what a filter compares each attribute with, so that it matches exactly
inheriting   which tables take a filter through their declared keys
conditions   the SQL for each table, of its own filters and those it inherits
look_alikes  which tables may hold the same rows, and so are closed
policy       holds a role's filters against one version of the schema
rewriting    puts a filtered table's permitted rows wherever a query names it
"""
