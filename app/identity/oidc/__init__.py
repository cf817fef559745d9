"""OpenID Connect. Imported only when `[oidc]` is set, with the libraries that it needs."""
