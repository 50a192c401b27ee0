"""How well and how quickly `codeplot decisions suggest` works."""
