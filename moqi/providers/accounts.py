"""What `/login` keeps beside keys: sign-ins, key commands and places in a cloud.

A provider may have several accounts. The default one has the empty name. Each is kept under its
`Provider.key_slot`, here and in `keys.json`.
"""

import contextlib
import functools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from moqi.errors import MoqiError, UsageError
from moqi.host.files import PRIVATE, locked, place, write_atomic
from moqi.host.paged import of_kind
from moqi.protocol.base import Event
from moqi.protocol.events import ModelChanged
from moqi.text.language import t

DEFAULT = "default"  # what users call the account with no name
LONGEST_NAME = 32


class SignIn(Struct, omit_defaults=True):
    """Signing out leaves the registration, which the next sign-in uses again."""

    issuer: str
    client_id: str
    subject: str
    email: str = ""
    access: str = ""
    refresh: str = ""
    expires: float = 0
    declined: bool = False  # the user did not allow the use of their plan


class Account(Struct, omit_defaults=True):
    place: dict[str, str] = {}  # such as its region
    key_command: str = ""
    sign_in: SignIn | None = None


class Accounts(Struct, omit_defaults=True):
    host_id: str = ""  # names this installation to OpenAI
    preferred: dict[str, str] = {}  # by provider, the account that new sessions get
    saved: dict[str, Account] = {}  # by slot

    def of(self, slot: str) -> Account:
        return self.saved.get(slot) or Account()

    def tokens(self) -> set[str]:
        sign_ins = filter(None, (account.sign_in for account in self.saved.values()))
        return {token for each in sign_ins for token in (each.access, each.refresh)}


def accounts_file() -> Path:
    return place("data", "accounts.json")


def read_accounts() -> Accounts:
    """Do not change it. Raises MoqiError for a damaged file, which is never overwritten."""
    return _shared(_source())


def saved_accounts() -> Accounts:
    """For what can do without. No request is sent while the file is damaged."""
    try:
        return read_accounts()
    except MoqiError:
        return Accounts()


@contextlib.contextmanager
def changing_accounts() -> Iterator[Accounts]:
    """The newest on disk, which is written back. Raises MoqiError."""
    path = accounts_file()
    try:
        with locked(path):
            yield (accounts := _decode(_source()))
            accounts.saved = {slot: one for slot, one in accounts.saved.items() if one != Account()}
            if path.exists():
                path.chmod(PRIVATE)
            elif accounts == Accounts():
                return
            data = msgspec.json.format(msgspec.json.encode(accounts))
            write_atomic(path, data + b"\n", sync=True)
    except OSError as error:
        raise MoqiError(t("account.unwritable", file=path, cause=error.strerror)) from error


def accounts_in(events: Sequence[Event]) -> dict[str, str]:
    """The account that a session is on, for each provider that it has used."""
    return {each.model.provider: each.account for each in of_kind(events, ModelChanged)}


def checked_name(text: str) -> str:
    """An account's name as it is kept. Raises UsageError, which leaves out what may be a key."""
    name = text.strip().lower()
    if not re.fullmatch(rf"\w[\w.-]{{0,{LONGEST_NAME - 1}}}", name):
        raise UsageError(t("account.bad_name", most=LONGEST_NAME))
    return "" if name == DEFAULT else name


def _source() -> bytes:
    try:
        return accounts_file().read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return b""
    except OSError as error:
        raise _unreadable(error.strerror) from error


def _decode(source: bytes) -> Accounts:
    try:
        return msgspec.json.decode(source.decode("utf-8-sig").strip() or "{}", type=Accounts)
    except (ValueError, RecursionError) as error:
        raise _unreadable(error) from error


_shared = functools.lru_cache(1)(_decode)


def _unreadable(cause: object) -> MoqiError:
    return MoqiError(t("account.unreadable", file=accounts_file(), cause=cause))
