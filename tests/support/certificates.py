"""A private certificate authority, whose files are NAME.pem and NAME.key in one folder."""

from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


def _named(name):
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])


class Authority:
    def __init__(self, folder, name):
        self._folder, self._name = folder, name
        self._key = ec.generate_private_key(ec.SECP256R1())
        self.file, _ = self._write(name, self._key, x509.BasicConstraints(True, None))

    def issue(self, name, address):
        """The files of a certificate and of its key."""
        names = x509.SubjectAlternativeName([x509.IPAddress(ip_address(address))])
        return self._write(name, ec.generate_private_key(ec.SECP256R1()), names)

    def _write(self, name, key, extension):
        now, day = datetime.now(UTC), timedelta(days=1)
        certificate = (
            x509.CertificateBuilder(_named(self._name), _named(name), key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - day)
            .not_valid_after(now + day)
            .add_extension(extension, critical=False)
            .sign(self._key, hashes.SHA256())
        )
        public, private = self._folder / f"{name}.pem", self._folder / f"{name}.key"
        pem = serialization.Encoding.PEM
        public.write_bytes(certificate.public_bytes(pem))
        public.chmod(0o644)
        private.write_bytes(
            key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        )
        private.chmod(0o600)
        return public, private
