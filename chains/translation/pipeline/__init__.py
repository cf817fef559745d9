"""From a document's passages to their translations: the plan, the memory and the model calls."""
