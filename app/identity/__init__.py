"""Who is calling: a key, a sign-in or a proxy's header becomes a `Caller`."""

from app.identity.keys import caller_of_key
from app.identity.roles import caller_of_role

__all__ = ["caller_of_key", "caller_of_role"]
