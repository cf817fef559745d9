"""Which tables join which."""
