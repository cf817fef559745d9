"""LibreOffice, as a reader and writer of Office files that owes nothing to the product."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import pypdfium2


def converted(files: dict[str, bytes], suffix: str) -> dict[str, bytes]:
    """A file that LibreOffice cannot open is missing from the result."""
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        # Numbered, since two files may differ in their suffix alone.
        paths = {name: folder / f"{n}{Path(name).suffix}" for n, name in enumerate(files)}
        for name, path in paths.items():
            path.write_bytes(files[name])
        profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
        options = ["--headless", "--convert-to", suffix, "--outdir", folder / "out"]
        command = ["soffice", profile, *options, *paths.values()]
        subprocess.run(command, check=True, capture_output=True, timeout=120 + 10 * len(files))
        made = {name: folder / "out" / f"{path.stem}.{suffix}" for name, path in paths.items()}
        return {name: path.read_bytes() for name, path in made.items() if path.exists()}


def text_of(pdf: bytes) -> str:
    return "\n".join(page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(pdf))
