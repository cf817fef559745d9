"""Values that a browser carries for us, and can neither read nor alter."""

import hashlib
import json
import time
from typing import Any

from joserfc import jwe
from joserfc.errors import JoseError
from joserfc.jwk import OctKey

_HEADER = {"alg": "dir", "enc": "A256GCM", "zip": "DEF"}
_ALGORITHMS = list(_HEADER.values())


class Seal:
    """Every process with the same secret opens it. Each `purpose` has a key of its own."""

    def __init__(self, secret: str, purpose: str) -> None:
        # Slow on purpose: whoever holds a cookie can test guesses at the secret against it.
        key = hashlib.scrypt(secret.encode(), salt=purpose.encode(), n=1 << 14, r=8, p=1, dklen=32)
        self._key = OctKey.import_key(key)

    def close(self, value: dict[str, Any], seconds: float) -> str:
        text = json.dumps([time.time() + seconds, value], separators=(",", ":"))
        return jwe.encrypt_compact(dict(_HEADER), text, self._key, _ALGORITHMS)

    def open(self, sealed: str) -> dict[str, Any] | None:
        """None if it is not ours, or has expired."""
        try:
            text = jwe.decrypt_compact(sealed, self._key, _ALGORITHMS).plaintext
            expires, value = json.loads(text or b"")
        except (JoseError, ValueError, TypeError, KeyError, AttributeError, RecursionError):
            return None
        return dict(value) if time.time() < expires else None
