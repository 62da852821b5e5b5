"""Encryption keys: what they do, and where they are kept."""

import os
import re
import secrets
from hashlib import blake2b
from pathlib import Path
from typing import TypeAlias

import platformdirs
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from venule.errors import GalleryError
from venule.runtime.files import write_atomically

PathLike: TypeAlias = str | os.PathLike[str]

KEY_BYTES = 32
_SALT_BYTES = 24
_NONCE = bytes(12)  # safe because each derived key encrypts one message


class Key:
    """Seals each message with AES-256-GCM, under a key derived from this one and a salt of the message's own."""

    def __init__(self, secret: bytes | None = None) -> None:
        self.secret = secret or secrets.token_bytes(KEY_BYTES)
        self.id = blake2b(key=self.secret, person=b"venule id", digest_size=8).hexdigest()
        self._deriver = blake2b(key=self.secret, person=b"venule seal", digest_size=KEY_BYTES)

    def seal(self, message: bytes, context: bytes) -> bytes:
        """The salt comes last: once the tail is wiped, the rest is noise even to the holder of this key."""
        salt = secrets.token_bytes(_SALT_BYTES)
        return self._cipher(salt).encrypt(_NONCE, message, context) + salt

    def unseal(self, sealed: bytes, context: bytes) -> bytes | None:
        """The message, or None unless this key sealed these very bytes in this context."""
        if not isinstance(sealed, bytes):
            return None
        try:
            return self._cipher(sealed[-_SALT_BYTES:]).decrypt(_NONCE, memoryview(sealed)[:-_SALT_BYTES], context)
        except InvalidTag:
            return None

    def tag(self, text: str) -> int:
        """A keyed 32-bit hash, by which a database finds a name that it cannot read. Names may share one."""
        digest = blake2b(text.encode(), key=self.secret, person=b"venule tag", digest_size=4).digest()
        return int.from_bytes(digest, signed=True)

    def _cipher(self, salt: bytes) -> AESGCM:
        deriver = self._deriver.copy()
        deriver.update(salt)
        return AESGCM(deriver.digest())


class Keyring:
    """The first of: a named file, VENULE_KEY, the file VENULE_KEY_FILE, the user's config folder.

    A named source may list several keys, so that running processes can be handed a new one before a rekey.
    """

    def __init__(self, file: PathLike | None = None) -> None:
        self._text = None if file else os.environ.get("VENULE_KEY")
        if not file and not self._text:
            file = os.environ.get("VENULE_KEY_FILE")
        self._file = Path(file).expanduser().absolute() if file else None
        self._folder = platformdirs.user_config_path("venule") / "keys"
        self.is_named = bool(self._text or self._file)

    def source(self, key_id: str) -> str:
        return "VENULE_KEY" if self._text else str(self._path(key_id))

    def find(self, key_id: str) -> Key:
        if not self._text and not self._path(key_id).exists():
            raise GalleryError(
                f"the gallery's key is missing: there is no {self._path(key_id)}. Copy the key from the machine "
                "that made the gallery, name it with --key-file or VENULE_KEY, or restore a backup"
            )
        for key in self._read(key_id):
            if key.id == key_id:
                return key
        raise GalleryError(f"wrong key: {self.source(key_id)} does not hold the gallery's key, whose id is {key_id}")

    def provide(self, offer: Key) -> Key:
        """The key to encrypt with from now on: the first at a named source, or else `offer`, saved to disk."""
        path = self._path(offer.id)
        if not self._text and not path.exists():
            try:
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                write_atomically(path, f"{offer.secret.hex()}\n".encode(), private=True)
            except OSError as error:
                raise GalleryError(f"the key cannot be saved as {path}: {error.strerror}") from None
        return self._read(offer.id)[0]

    def _path(self, key_id: str) -> Path:
        return self._file or self._folder / f"{key_id}.key"

    def _read(self, key_id: str) -> list[Key]:
        try:
            words = (self._text or self._path(key_id).read_text("utf-8-sig", "replace")).split()
        except OSError as error:
            raise GalleryError(f"the key {self.source(key_id)} cannot be read: {error.strerror}") from None
        if not words or not all(re.fullmatch("[0-9a-fA-F]{64}", word) for word in words):
            raise GalleryError(f"{self.source(key_id)} holds no key: one is 64 hex digits (`openssl rand -hex 32`)")
        return [Key(bytes.fromhex(word)) for word in words]
