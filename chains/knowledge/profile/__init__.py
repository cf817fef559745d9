"""What samples of a table's rows show: counts, ranges, values and codes."""
