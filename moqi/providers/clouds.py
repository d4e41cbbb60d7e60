"""A company cloud's address, which has a region, a resource or a project in it.

Bedrock is reached with a key. Signing with IAM credentials needs AWS's SDK, which is larger than
moqi.
"""

import re
from collections.abc import Mapping

from msgspec.structs import replace

from moqi.errors import UsageError
from moqi.providers.accounts import Accounts
from moqi.providers.environment import read_variable
from moqi.providers.presets import Provider
from moqi.text.language import t

# Each becomes part of an address, so none may hold what would lead to another host.
_SHAPES = {
    "project": r"[a-z0-9][a-z0-9_.:-]{0,99}",
    "resource": r"[a-z0-9][a-z0-9-]{0,63}",
    "region": r"[a-z0-9][a-z0-9-]{0,39}",
}
_VERTEX_HOSTS = {
    "global": "aiplatform.googleapis.com",
    "us": "aiplatform.us.rep.googleapis.com",
    "eu": "aiplatform.eu.rep.googleapis.com",
}


def blanks_of(provider: Provider) -> list[str]:
    """What its address needs to be told."""
    return [name for name in _SHAPES if f"{{{name}}}" in (provider.template or provider.base_url)]


def checked_part(name: str, text: str) -> str:
    """A resource may be given as the address that Azure's portal shows. Raises UsageError."""
    value = text.strip().lower()
    if name == "resource":
        value = re.sub(r"^(?:https://)?([^./]+)\.[a-z.]*azure\.com(?:/.*)?$", r"\1", value)
    if not re.fullmatch(_SHAPES[name], value):
        raise UsageError(t(f"cloud.bad_{name}"))
    return value


def on_account(provider: Provider, account: str, accounts: Accounts) -> Provider:
    """Each account of a cloud may be in another place."""
    if account != provider.account:
        provider = replace(provider, account=account)
    return placed(provider, accounts.of(provider.key_slot).place)


def placed(provider: Provider, saved: Mapping[str, str]) -> Provider:
    """With its blanks filled from what `/login` was told, the settings, or the environment."""
    if "{" not in (template := provider.template or provider.base_url):
        return provider
    found, missing = {}, []
    for name in blanks_of(provider):
        usual = map(read_variable, provider.variables.place.get(name, ()))
        given = saved.get(name) or getattr(provider, name) or next(filter(None, usual), "")
        try:
            found[name] = checked_part(name, given or provider.usual_place.get(name, ""))
        except UsageError:
            missing.append(name)
    parts = found | {name: name.upper() for name in missing}
    region = parts.get("region", "")
    parts["vertex_host"] = _VERTEX_HOSTS.get(region, f"{region}-aiplatform.googleapis.com")
    url = re.sub(r"\{(\w+)\}", lambda blank: parts.get(blank[1], blank[0]), template)
    return replace(provider, base_url=url, template=template, missing=missing, **found)
