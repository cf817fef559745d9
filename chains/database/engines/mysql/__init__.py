"""MySQL and MariaDB."""

URL_SCHEMES = ("mysql", "mariadb")
