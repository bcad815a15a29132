"""Each format's module has `write(document) -> bytes`, and is imported only by the converter's process."""
