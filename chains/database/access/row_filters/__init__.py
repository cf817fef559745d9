"""Makes a query see only the rows that a role's filters permit.

attributes   finds each `:name` in a filter, and puts a caller's value there
reading      what a filter compares each attribute with, so that it matches exactly
targets      which tables a filter is written for
inheriting   which take it through their declared keys
conditions   the SQL for each table, of its own filters and those it inherits
look_alikes  which may hold the same rows, and so are closed
policy       holds a role's filters against one version of the schema
rewriting    puts a filtered table's permitted rows wherever a query names it
running      runs it so that no error tells of another row
"""
