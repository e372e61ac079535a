"""Sizing text without a tokenizer, since every model has another."""


def count_tokens(text: str) -> int:
    """An estimate on the high side: a token for 3 ASCII characters, and more in other scripts.

    Each further byte of a character's UTF-8 adds half a token, so a Cyrillic letter counts 0.8
    and a Chinese character 1.3.
    """
    further = 0 if text.isascii() else len(text.encode(errors="surrogatepass")) - len(text)
    return (2 * len(text) + 3 * further + 5) // 6
