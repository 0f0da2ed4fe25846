"""The recovery phrase: twelve words of BIP 39, which carry 128 bits and a checksum."""

import re

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from mnemonic import Mnemonic

from fpedge.errors import InputError
from fpedge.store.engine.cipher import derive

WORDS = 12


def new_phrase() -> str:
    return Mnemonic("english").generate(128)


def private_key(typed: str) -> X25519PrivateKey:
    """Case, numbering and punctuation do not count, and a word's first four letters are enough."""
    language = Mnemonic("english")
    words = [language.expand_word(word) for word in re.findall(r"[^\W\d_]+", typed.lower())]
    if len(words) != WORDS:
        raise InputError(f"the recovery phrase has {len(words)} words. Give its {WORDS}, as text.")
    for number, word in enumerate(words, 1):
        if word not in language.wordlist:
            raise InputError(f"word {number} is not a word of any recovery phrase. Check it.")
    if not language.check(" ".join(words)):
        raise InputError("the recovery phrase has a wrong word, or a wrong order. Check it.")
    return X25519PrivateKey.from_private_bytes(
        derive(bytes(language.to_entropy(words)), b"", "recovery")
    )


def public_key(phrase: str) -> str:
    return private_key(phrase).public_key().public_bytes_raw().hex()
