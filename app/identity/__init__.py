"""Who is calling: a key, a sign-in or a proxy's header becomes a `Caller`."""
