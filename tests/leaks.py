"""Looking for a secret in what a sweep keeps."""


def places_of(secret, folder):
    """The files below `folder` whose name or content holds it."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path for path in files if secret in path.name or secret.encode() in path.read_bytes()]
