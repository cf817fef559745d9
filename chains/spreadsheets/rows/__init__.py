"""Tells a table's rows of data from its totals, section headings and remarks.

Evidence is counted in bits: n bits is what a row of data would show once in 2**n times.
`arithmetic` and `search` find the rows that add up, `looks` says how much each stands out, and
`totals` weighs the two. `summaries` finds statistics and accounts that sum up subaccounts.
`sorting` puts every row in its place.
"""
