"""Where credentials usually lie."""

import os
import re
import sys
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

_NAMES = """
    .env .env.* *.env .envrc .netrc .pypirc .npmrc .pgpass .git-credentials *.pem *.key *.p12
    *.pfx *.tfvars id_rsa* id_ecdsa* id_ed25519* secret.* secrets.* .secrets* *[-_.]secret.*
    *[-_.]secrets.* client_secret* credentials credentials.* *[-_.]credentials.* token.json
    service[-_]account*.json local_settings.py
"""
# A telling word, a password in a URL, or a long run of letters and digits.
_SIGNS = re.compile(
    r"key|token|secret|pass|pwd|auth|cred|private|salt|://[^/\s]*@|(?=[a-z]*\d)[a-z\d]{8}|\w{32}",
    re.IGNORECASE,
)
_FOLDERS = {".ssh", ".aws", ".gnupg", ".secrets", "secrets"}

_STORES = """
    .ssh .aws .azure .gnupg .kube .docker .oci .password-store .netrc .pypirc .npmrc .pgpass
    .my.cnf .git-credentials .vault-token .env .bash_history .zsh_history .mozilla .ollama
    .cargo/credentials.toml .gem/credentials .m2/settings.xml .terraform.d .huggingface
    .cache/huggingface/token .cache/huggingface/stored_tokens .local/share/keyrings
    .local/share/python_keyring .pip/pip.conf Library/Keychains
"""
_CONFIG_STORES = """
    gh hub glab-cli gcloud git/credentials pip pypoetry/auth.toml rclone op sops vibebot
    google-chrome chromium
"""


def is_secret(path: str) -> bool:
    """Whether a path looks like that of a secret, going by its name alone."""
    *folders, name = PurePosixPath(path.lower()).parts
    return bool(_FOLDERS.intersection(folders)) or any(fnmatchcase(name, p) for p in _NAMES.split())


def credential_stores() -> list[Path]:
    """The usual places of the user's credentials, whether or not they exist."""
    homes = {Path(os.path.expanduser("~"))}
    if sys.platform != "win32":
        import pwd

        with suppress(KeyError):
            homes.add(Path(pwd.getpwuid(os.getuid()).pw_dir))
    configs = {home / name for home in homes for name in (".config", "Library/Application Support")}
    configs.update(map(Path, filter(None, [os.environ.get("XDG_CONFIG_HOME")])))
    named = ("VIBEBOT_CONFIG", "GOOGLE_APPLICATION_CREDENTIALS", "AWS_SHARED_CREDENTIALS_FILE")
    return [
        *(home / store for home in homes for store in _STORES.split()),
        *(config / store for config in configs for store in _CONFIG_STORES.split()),
        *(Path(os.environ[name]) for name in named if os.path.isfile(os.environ.get(name, ""))),
    ]


def may_hold_secret(name: str, text: str) -> bool:
    """Whether a variable or file may hold a secret, going by its name and `text`."""
    return is_secret(name) or bool(_SIGNS.search(f"{name}={text}"))
