"""From those tables, values and examples to messages within a budget."""
