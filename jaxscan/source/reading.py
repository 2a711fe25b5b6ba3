"""From a path to bytes, and from bytes to the right kind of document."""

import os
import stat

from jaxscan.source.document import Document
from jaxscan.source.errors import SourceError
from jaxscan.source.limits import MAX_CODE_BYTES, MAX_NOTEBOOK_BYTES, check_size
from jaxscan.source.notebook import Notebook


def is_notebook(path: str) -> bool:
    return path.endswith(".ipynb")


def read_bytes(path: str, limit: int | None = None) -> bytes:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise SourceError("it is not a regular file")
        usual_limit = MAX_NOTEBOOK_BYTES if is_notebook(path) else MAX_CODE_BYTES
        check_size(status.st_size, limit or usual_limit)
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        dangling = isinstance(error, FileNotFoundError) and os.path.islink(path)
        cause = "it links to a file that does not exist" if dangling else error.strerror
        raise SourceError(f"it cannot be read: {cause}") from error


def open_document(path: str, data: bytes) -> Document:
    return Notebook(path, data) if is_notebook(path) else Document(path, data)
